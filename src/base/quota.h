// The share of the machine that Linux's control groups allow a process. A container often sees all
// of its host, and is paused or killed if it uses more than this.
#pragma once

#include <filesystem>
#include <optional>

namespace samebit {

/// The tightest limit, in CPUs, of this process's control group and those above it, in version 1
/// or 2. Absent if there is none. `root` holds the folder proc, and the mounts that it lists.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// As cpu_quota(), for memory in bytes.
std::optional<double> memory_quota(const std::filesystem::path& root = "/");

}  // namespace samebit
