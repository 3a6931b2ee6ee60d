#include "base/system.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <thread>

#include "base/os.h"
#include "base/quota.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

namespace samebit {

int available_cpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) {
    // Rounded down: one thread too many gets the whole group throttled in the middle of a run.
    const double count = CPU_COUNT(&cpus);
    return std::max(1, static_cast<int>(std::min(count, cpu_quota().value_or(count))));
  }
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::uint64_t available_memory() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
#ifdef __linux__
  return static_cast<std::uint64_t>(std::min(physical, memory_quota().value_or(physical)));
#else
  return static_cast<std::uint64_t>(physical);
#endif
}

int process_id() {
  return getpid();
}

std::filesystem::path executable_path() {
  std::error_code ignored;
#ifdef __APPLE__
  std::uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::string name(size, '\0');
  _NSGetExecutablePath(name.data(), &size);
  return std::filesystem::canonical(name.c_str(), ignored);
#else
  return std::filesystem::canonical("/proc/self/exe", ignored);
#endif
}

std::chrono::steady_clock::time_point coarse_time() {
#ifdef __linux__
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::steady_clock::time_point(std::chrono::seconds(time.tv_sec) +
                                               std::chrono::nanoseconds(time.tv_nsec));
#else
  return std::chrono::steady_clock::now();
#endif
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

std::size_t peak_memory() {
#ifdef __linux__
  // getrusage would count the program that started this one, too.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::size_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) {
      return kibibytes * 1024;
    }
  }
#endif
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  constexpr std::size_t kUnit = 1;
#else
  constexpr std::size_t kUnit = 1024;
#endif
  return static_cast<std::size_t>(usage.ru_maxrss) * kUnit;
}

bool error_stream_is_terminal() {
  return isatty(STDERR_FILENO) == 1;
}

std::vector<std::string> start_program(int count, char** arguments) {
  return {arguments + std::min(count, 1), arguments + count};
}

void os::watch_forks(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace samebit
