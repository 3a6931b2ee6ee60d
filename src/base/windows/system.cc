#include "base/system.h"

// clang-format off
#include <windows.h>
#include <psapi.h>
#include <shellapi.h>
// clang-format on

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "base/os.h"

namespace samebit {

namespace fs = std::filesystem;

int available_cpus() {
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::uint64_t available_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

int process_id() {
  return static_cast<int>(GetCurrentProcessId());
}

fs::path executable_path() {
  std::wstring name(UNICODE_STRING_MAX_CHARS, L'\0');
  name.resize(GetModuleFileNameW(nullptr, name.data(), UNICODE_STRING_MAX_CHARS));
  return name;
}

std::chrono::steady_clock::time_point coarse_time() {
  return std::chrono::steady_clock::now();
}

std::optional<std::string> environment_variable(const char* name) {
  const fs::path wide(name);
  std::wstring value(GetEnvironmentVariableW(wide.c_str(), nullptr, 0), L'\0');
  value.resize(GetEnvironmentVariableW(wide.c_str(), value.data(), value.size()));
  return value.empty() ? std::nullopt : std::optional(fs::path(value).string());
}

std::size_t peak_memory() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters));
  return counters.PeakWorkingSetSize;
}

bool error_stream_is_terminal() {
  HANDLE stream = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(stream, &mode) != 0 &&
         SetConsoleMode(stream, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

std::vector<std::string> start_program(int /*count*/, char** /*arguments*/) {
  SetConsoleOutputCP(CP_UTF8);
  _setmode(_fileno(stdout), _O_BINARY);
  _setmode(_fileno(stderr), _O_BINARY);
  int count = 0;
  const std::unique_ptr<wchar_t*[], decltype(&LocalFree)> wide(
      CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) {
    arguments.push_back(fs::path(wide[index]).string());
  }
  return arguments;
}

void os::watch_forks(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

}  // namespace samebit
