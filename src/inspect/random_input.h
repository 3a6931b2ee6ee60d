// Inputs for a model that comes without any. They are the same on every machine.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "samebit/model_info.h"

namespace samebit::diagnose {

/// Floats are uniform in [-1, 1). All other elements are 0 or 1, which makes them valid as indices,
/// masks and token types. A dimension that is neither fixed nor in `sizes` is 1. The elements
/// depend only on the seed, the input's name and its type. An optional is empty. Throws for any
/// other input that is not a tensor of declared rank.
Value random_input(const ValueInfo& input, const std::map<std::string, std::int64_t>& sizes,
                   std::uint64_t seed);

}  // namespace samebit::diagnose
