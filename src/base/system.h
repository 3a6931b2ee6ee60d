// Small queries of the operating system: CPUs, memory, time, environment variables and the console.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace samebit {

/// The number of CPUs that this process may keep busy, by its affinity and its control groups'
/// quota; at least 1.
int available_cpus();

/// The machine's physical memory in bytes, or this process's quota of it if that is less.
std::uint64_t available_memory();

int process_id();

/// The running program's file, with links resolved. Empty if the system does not say.
std::filesystem::path executable_path();

/// The steady clock's time, up to some milliseconds late, and several times cheaper to ask for.
std::chrono::steady_clock::time_point coarse_time();

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// The most physical memory that this process has held so far, in bytes.
std::size_t peak_memory();

/// Whether the standard error stream is a terminal, where progress may be shown.
bool error_stream_is_terminal();

/// Call first in main(). Returns the arguments after the program's name. On Windows it converts
/// them to UTF-8, and switches the console to UTF-8 too.
std::vector<std::string> start_program(int count, char** arguments);

}  // namespace samebit
