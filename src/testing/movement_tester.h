// Tables for operators that move elements without reading them. A row is written once, with small
// whole float32 numbers as labels, and runs for every element type.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {

inline constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();

/// A float32 tensor that holds 1, 2, 3 and so on.
Tensor counting(Shape shape);

/// expect_outputs(), with each float32 tensor translated to every element type in turn. The labels
/// must lie from 0 to 63, and 0 becomes the type's zero.
void expect_outputs_for_every_type(const std::vector<OperatorCase>& cases);

}  // namespace samebit::testing
