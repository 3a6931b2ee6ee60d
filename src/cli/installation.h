// The files that are installed with the executable.
#pragma once

#include <optional>
#include <string>

namespace samebit::cli {

/// Looks for libonnxruntime where pip or CMake installs it, and where a build folder has it.
std::optional<std::string> find_ort_library();

}  // namespace samebit::cli
