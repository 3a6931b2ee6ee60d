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

void* load_function(const std::string& library, const char* name) {
  HMODULE module = LoadLibraryW(std::filesystem::path(library).make_preferred().c_str());
  const FARPROC function = module == nullptr ? nullptr : GetProcAddress(module, name);
  if (function == nullptr) {
    fail(ErrorCode::kIo, "cannot load {} from {}: {}", name, quote(library),
         escaped(std::system_category().message(static_cast<int>(GetLastError()))));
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
