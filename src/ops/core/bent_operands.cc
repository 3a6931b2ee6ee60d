#include "ops/core/bent_operands.h"

#include <algorithm>

#include "base/bends.h"
#include "ops/core/axes.h"

namespace samebit::ops {

bool is_list_of(std::int64_t length, const Shape& shape, std::string_view name) {
  if (shape.rank() < 2) {
    return shape == Shape{length};
  }
  const auto long_axes = std::ranges::count_if(shape, [](std::int64_t size) { return size != 1; });
  if (long_axes > 1 || shape.element_count() != length) {
    return false;
  }
  note_bend("'{}' has the shape {}, and is taken as a list of {}", name, shape, length);
  return true;
}

std::vector<bool> mark_axis_set(const Ints& axes, std::size_t rank) {
  std::vector<bool> marked(rank);
  for (const std::int64_t axis : axes) {
    const std::size_t index = resolve_axis(axis, rank);
    if (marked[index]) {
      note_bend("axis {} is named twice, and counts once", index);
    }
    marked[index] = true;
  }
  return marked;
}

bool is_axis_of_scalar(std::int64_t axis, std::size_t rank) {
  if (rank != 0 || (axis != 0 && axis != -1)) {
    return false;
  }
  note_bend("a scalar has no axis {}, so it is taken as a row of one element", axis);
  return true;
}

std::vector<bool> mark_reduced_axes(const Ints& axes, std::size_t rank) {
  const auto is_of_scalar = [&](std::int64_t axis) { return is_axis_of_scalar(axis, rank); };
  return std::ranges::all_of(axes, is_of_scalar) ? std::vector<bool>(rank)
                                                 : mark_axis_set(axes, rank);
}

}  // namespace samebit::ops
