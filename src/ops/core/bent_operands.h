// Checks for operands that models often get slightly wrong. Each notes the bend that it accepts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/attributes.h"

namespace samebit::ops {

/// Whether the shape is [length], or that with more axes of length 1, such as [1, length].
bool is_list_of(std::int64_t length, const Shape& shape, std::string_view name);

/// As mark_axes(), for a list whose order means nothing, so that it may repeat an axis.
std::vector<bool> mark_axis_set(const Ints& axes, std::size_t rank);

/// Whether the input is a scalar, and `axis` is 0 or -1, which PyTorch allows for one.
bool is_axis_of_scalar(std::int64_t axis, std::size_t rank);

/// As mark_axis_set(), but a scalar may be reduced along the axis that is_axis_of_scalar().
std::vector<bool> mark_reduced_axes(const Ints& axes, std::size_t rank);

}  // namespace samebit::ops
