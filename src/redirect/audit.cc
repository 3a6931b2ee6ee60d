// Makes glibc's loader open our libonnxruntime wherever a program asks for ONNX Runtime's: as a
// dependency or by dlopen, by name or by path. `samebit exec` names this library in LD_AUDIT.
//
// LD_PRELOAD would miss every program that calls dlsym on a library of its own choice, and would
// bring the C++ runtime into each process. This library uses only the C one.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstring>

#include "redirect/ledger.h"
#include "samebit/export.h"

namespace {

using samebit::redirect::Event;

std::array<char, PATH_MAX> stand_in;

/// Moves `text` past `start`, if it begins with that.
bool skip(const char*& text, const char* start) {
  const bool is_there = std::strncmp(text, start, std::strlen(start)) == 0;
  text += is_there ? std::strlen(start) : 0;
  return is_there;
}

/// Such as libonnxruntime.so.1.20.0, Go's onnxruntime.so, and a wheel's libonnxruntime-1a2b3c4d.so.
bool is_ort_library(const char* name) {
  constexpr std::size_t kDigitsOfWheels = 8;
  skip(name, "lib");
  if (!skip(name, "onnxruntime")) {
    return false;
  }
  if (*name == '-' && std::strspn(name + 1, "0123456789abcdef") == kDigitsOfWheels) {
    name += 1 + kDigitsOfWheels;
  }
  return skip(name, ".so") && std::strspn(name, ".0123456789") == std::strlen(name);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
extern "C" SAMEBIT_API unsigned la_version(unsigned /*offered*/) {
  Dl_info self;
  if (dladdr(&stand_in, &self) == 0) {
    return 0;
  }
  const auto folder = static_cast<int>(std::strrchr(self.dli_fname, '/') - self.dli_fname);
  std::snprintf(stand_in.data(), stand_in.size(), "%.*s/libonnxruntime.so.1", folder,
                self.dli_fname);
  return 1;  // The first version has all that is used here.
}

/// A bare name is left as it is, and the first path that the loader tries for it is replaced. The
/// loader then knows our library by that name too, which its check of symbol versions relies on.
extern "C" SAMEBIT_API char* la_objsearch(const char* path, std::uintptr_t* /*asker*/,
                                          unsigned /*origin*/) {
  const char* slash = std::strrchr(path, '/');
  const bool is_replaced = slash != nullptr && is_ort_library(slash + 1) &&
                           std::strstr(path, samebit::redirect::kLiteralPathMark) == nullptr;
  return is_replaced ? stand_in.data() : const_cast<char*>(path);
}

/// ONNX Runtime's Python module has the whole runtime in it, and so cannot be redirected.
extern "C" SAMEBIT_API unsigned la_objopen(link_map* library, Lmid_t /*space*/,
                                           std::uintptr_t* /*cookie*/) {
  if (std::strstr(library->l_name, "/onnxruntime_pybind11_state") != nullptr) {
    std::array<char, PATH_MAX> text;
    std::snprintf(text.data(), text.size(), "%d %s", getpid(), library->l_name);
    text[std::strcspn(text.data(), "\n")] = '\0';
    record(Event::kOrtModuleLoaded, text.data());
  }
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
