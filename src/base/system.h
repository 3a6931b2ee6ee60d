// Small questions to, and requests of, the operating system.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

namespace samebit {

/// The number of CPUs that this process may keep busy, by its affinity and its control groups'
/// quota; at least 1.
int available_cpus();

int process_id();

/// The running program's file, with links resolved. Empty if the system does not say.
std::filesystem::path executable_path();

/// Changes in the child of every fork after the first call. Threads do not survive a fork.
unsigned fork_count();

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// The most physical memory that this process has held so far, in bytes.
std::size_t peak_memory();

/// Whether the standard error stream is a terminal, where progress may be shown.
bool error_stream_is_terminal();

}  // namespace samebit
