#include "base/process.h"

#include <windows.h>

#include <filesystem>
#include <system_error>

#include "base/format.h"

namespace samebit {

std::optional<std::string> run_in_child(FunctionRef<void(Send)> work,
                                        FunctionRef<void(std::string)> receive) {
  work([&](std::string_view text) { receive(std::string(text)); });
  return std::nullopt;
}

int call_program(const std::vector<std::string>& words) {
  fail(ErrorCode::kUnsupported, "samebit cannot run {} on Windows", quote(words[0]));
}

void* load_library(const std::string& library) {
  HMODULE module = library.empty()
                       ? GetModuleHandleW(nullptr)
                       : LoadLibraryW(std::filesystem::path(library).make_preferred().c_str());
  if (module == nullptr) {
    fail(ErrorCode::kIo, "cannot load {}: {}", quote(library),
         escaped(std::system_category().message(static_cast<int>(GetLastError()))));
  }
  return module;
}

void* load_function(const std::string& library, const char* name) {
  const FARPROC function = GetProcAddress(static_cast<HMODULE>(load_library(library)), name);
  if (function == nullptr) {
    fail(ErrorCode::kIo, "cannot load {} from {}: it has no such function", name,
         library.empty() ? "the program" : quote(library));
  }
  return reinterpret_cast<void*>(function);
}

void set_environment_variable(const char* name, const char* value) {
  _putenv_s(name, value);
}

std::string platform_name() {
  return "Windows x86_64";
}

}  // namespace samebit
