#include "base/quota.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace samebit {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

bool names(const std::string& controllers, std::string_view controller) {
  return std::ranges::count(split(controllers, ','), controller) != 0;
}

/// The list of mounts writes a space, a tab, a newline or a backslash as in "\040".
std::string unescaped(std::string path) {
  for (std::size_t place = 0; place + 3 < path.size(); ++place) {
    if (path[place] == '\\') {
      const auto digit = [&](std::size_t index) { return path[place + index] - '0'; };
      path.replace(place, 4, 1, static_cast<char>(digit(1) * 64 + digit(2) * 8 + digit(3)));
    }
  }
  return path;
}

/// The process's group in the one hierarchy of version 2, or in version 1's for the controller.
std::optional<fs::path> own_group(const fs::path& root, bool is_unified,
                                  std::string_view controller) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (is_unified ? controllers.empty() : names(controllers, controller)) {
      return path;
    }
  }
  return std::nullopt;
}

/// A group without a limit has "max" or -1 for its quota.
std::optional<double> cpus_of(const fs::path& group, bool is_unified) {
  long long quota = 0;
  long long period = 0;
  if (is_unified) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) {
    return std::nullopt;
  }
  return static_cast<double>(quota) / static_cast<double>(period);
}

std::optional<double> memory_of(const fs::path& group, bool is_unified) {
  long long bytes = 0;
  std::ifstream(group / (is_unified ? "memory.max" : "memory.limit_in_bytes")) >> bytes;
  return bytes > 0 ? std::optional(static_cast<double>(bytes)) : std::nullopt;
}

/// The folders from the top of a mount, which shows the group `top`, down to the group `own`.
std::vector<fs::path> folders_down_to(const fs::path& own, const fs::path& top, fs::path folder) {
  const fs::path below = own.lexically_relative(top);
  if (below.empty() || *below.begin() == "..") {
    return {};
  }
  std::vector<fs::path> folders = {folder};
  for (const fs::path& name : below) {
    folders.push_back(folder /= name);
  }
  return folders;
}

std::optional<double> tightest_quota(const fs::path& root, std::string_view controller,
                                     std::optional<double> (*limit_of)(const fs::path&, bool)) {
  std::optional<double> tightest;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE TOP FOLDER OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS
    const bool is_unified = line.find(" - cgroup2 ") != std::string::npos;
    if (!is_unified && line.find(" - cgroup ") == std::string::npos) {
      continue;
    }
    const std::vector<std::string> fields = split(line, ' ');
    const bool applies = fields.size() > 4 && (is_unified || names(fields.back(), controller));
    const std::optional<fs::path> own =
        applies ? own_group(root, is_unified, controller) : std::nullopt;
    if (!own) {
      continue;
    }
    const fs::path mount = root / fs::path(unescaped(fields[4])).relative_path();
    for (const fs::path& folder : folders_down_to(*own, unescaped(fields[3]), mount)) {
      if (const std::optional<double> limit = limit_of(folder, is_unified)) {
        tightest = std::min(*limit, tightest.value_or(*limit));
      }
    }
  }
  return tightest;
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  return tightest_quota(root, "cpu", cpus_of);
}

std::optional<double> memory_quota(const fs::path& root) {
  return tightest_quota(root, "memory", memory_of);
}

}  // namespace samebit
