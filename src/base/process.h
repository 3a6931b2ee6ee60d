// Loads foreign libraries, and runs their code in a child process, where a crash does no harm.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace samebit {

using Send = FunctionRef<void(std::string_view message)>;

/// Calls `work` in a forked child, and `receive` here for each message that it sends. The child's
/// own output is discarded. Returns how the child died, or nothing if `work` returned. Windows has
/// no fork, and calls `work` in this process.
std::optional<std::string> run_in_child(FunctionRef<void(Send)> work,
                                        FunctionRef<void(std::string message)> receive);

/// Runs a program that is looked for on PATH, and passes it the signals that this process is sent
/// meanwhile. Returns its exit status, or 128 plus the signal that ended it.
int call_program(const std::vector<std::string>& words);

/// The system's handle of a shared library, or for "" of the program. Throws if it cannot load.
void* load_library(const std::string& library);

/// A function of such a library, which stays loaded. Throws if either is not there.
void* load_function(const std::string& library, const char* name);

void set_environment_variable(const char* name, const char* value);

/// Such as "Linux aarch64".
std::string platform_name();

}  // namespace samebit
