#include "cli/profile_report.h"

#include <algorithm>

#include "base/format.h"
#include "cli/presentation.h"

namespace samebit::cli {
namespace {

Profile median_profile(const std::vector<Profile>& runs) {
  Profile steps = runs.front();
  std::vector<std::vector<double>> seconds(steps.size());
  for (const Profile& run : runs) {
    if (std::ranges::equal(run, steps, {}, &ProfileEntry::node, &ProfileEntry::node)) {
      for (std::size_t index = 0; index < run.size(); ++index) {
        seconds[index].push_back(run[index].seconds);
      }
    }
  }
  for (std::size_t index = 0; index < steps.size(); ++index) {
    steps[index].seconds = quantile(seconds[index], 0.5);
  }
  return steps;
}

/// The sums for each kernel, slowest first. Operators that run their definitions stay apart.
Profile sum_by_kernel(const Profile& steps) {
  Profile kernels;
  for (const ProfileEntry& step : steps) {
    const std::string name =
        step.kernel == "definition" ? message("definition of {}", step.operators) : step.kernel;
    auto sum = std::ranges::find_if(kernels, [&](const ProfileEntry& other) {
      return other.kernel == name && other.device == step.device;
    });
    if (sum == kernels.end()) {
      sum = kernels.insert(sum, {.kernel = name, .device = step.device});
    }
    sum->seconds += step.seconds;
    sum->flops += step.flops;
  }
  std::ranges::stable_sort(kernels, std::greater(), &ProfileEntry::seconds);
  return kernels;
}

bool has_rate(const ProfileEntry& entry) {
  return entry.flops > 0 && entry.seconds > 0;
}

double gigaflops(const ProfileEntry& entry) {
  return entry.flops / entry.seconds / 1e9;
}

std::string show_entries(const Profile& entries, Row heading) {
  double total = 0;
  for (const ProfileEntry& entry : entries) {
    total += entry.seconds;
  }
  heading.insert(heading.begin(), {"ms", "%", "GFLOP/s", "on"});
  std::vector<Row> rows = {heading};
  for (const ProfileEntry& entry : entries) {
    rows.push_back({message("{:.4f}", entry.seconds * 1e3),
                    message("{:.1f}", total > 0 ? 100 * entry.seconds / total : 0),
                    has_rate(entry) ? message("{:.1f}", gigaflops(entry)) : "", entry.device,
                    escaped(entry.kernel), escaped(entry.operators), escaped(entry.node)});
  }
  return show_table(rows, 3);
}

Json entry_to_json(const ProfileEntry& entry) {
  return Json::object({{"kernel", entry.kernel},
                       {"device", entry.device},
                       {"ms", entry.seconds * 1e3},
                       {"flops", entry.flops},
                       {"gflops", has_rate(entry) ? Json(gigaflops(entry)) : Json()}});
}

}  // namespace

double quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double place = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const std::size_t above = std::min(below + 1, samples.size() - 1);
  return samples[below] + (place - static_cast<double>(below)) * (samples[above] - samples[below]);
}

void add_profile(const std::vector<Profile>& runs, Report& report) {
  const Profile steps = median_profile(runs);
  const Profile kernels = sum_by_kernel(steps);
  report.text +=
      message("\nsteps:\n{}\nkernels:\n{}", show_entries(steps, {"kernel", "operators", "node"}),
              show_entries(kernels, {"kernel"}));
  Json& step_list = report.json["steps"] = Json::array();
  for (const ProfileEntry& step : steps) {
    Json& json = step_list.emplace_back(entry_to_json(step));
    json["operators"] = step.operators;
    json["node"] = step.node;
  }
  Json& kernel_list = report.json["kernels"] = Json::array();
  for (const ProfileEntry& kernel : kernels) {
    kernel_list.push_back(entry_to_json(kernel));
  }
}

}  // namespace samebit::cli
