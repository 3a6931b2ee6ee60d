// The targets, which are the instruction sets that the kernels are built for. The library holds
// several, and picks one at run time from those that the CPU supports.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cpu/kernels.h"

namespace samebit::cpu {

struct Target {
  const char* name;
  Kernels kernels;
};

/// The targets that this machine can run, fastest first.
std::vector<std::string> target_names();

/// An empty name means $SAMEBIT_TARGET or, failing that, the fastest. Throws if this machine cannot
/// run the target.
const Target& choose_target(std::string_view name);

}  // namespace samebit::cpu
