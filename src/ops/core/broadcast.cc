#include "ops/core/broadcast.h"

#include <utility>

#include "base/format.h"

namespace samebit::ops {

std::optional<Shape> try_broadcast(const Shape& first, const Shape& second) {
  const bool first_is_longer = first.rank() >= second.rank();
  Shape result = first_is_longer ? first : second;
  const Shape& shorter = first_is_longer ? second : first;
  const std::size_t skipped = result.rank() - shorter.rank();
  for (std::size_t axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& length = result[skipped + axis];
    if (length == 1) {
      length = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != length) {
      return std::nullopt;
    }
  }
  return result;
}

Shape broadcast(const Shape& first, const Shape& second) {
  std::optional<Shape> result = try_broadcast(first, second);
  if (!result) {
    fail(ErrorCode::kRunFailed,
         "cannot broadcast {} with {}: counted from the end, dimensions must be equal or 1", first,
         second);
  }
  return std::move(*result);
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return try_broadcast(shape, target) == target;
}

Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target) {
  Strides result = Strides::filled(target.rank() - shape.rank(), 0);
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  }
  return result;
}

Strides broadcast_strides(const Shape& shape, const Shape& target) {
  return broadcast_strides(shape, row_major_strides(shape), target);
}

}  // namespace samebit::ops
