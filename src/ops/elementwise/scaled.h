// ScaledTanh and ParametricSoftplus as parts, for the operators that end with one of them.
#pragma once

#include <string>
#include <string_view>

#include "ops/core/expansion.h"

namespace samebit::ops {

/// Adds alpha * function(beta * x). `x` has the type of the node's first input, and the names of
/// the node's attributes 'alpha' and 'beta' have `prefix` in front.
void add_scaled_function(Expansion& node, std::string_view function, ValueId x,
                         const std::string& prefix);

}  // namespace samebit::ops
