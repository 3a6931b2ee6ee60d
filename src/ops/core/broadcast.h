// NumPy's broadcasting, for every operator and kernel that has it.
#pragma once

#include <optional>

#include "base/strides.h"

namespace samebit::ops {

/// The shape that both broadcast to. Absent if there is none.
std::optional<Shape> try_broadcast(const Shape& first, const Shape& second);

/// The same, but throws if there is none.
Shape broadcast(const Shape& first, const Shape& second);

/// Whether `shape` broadcasts to `target` without making it larger.
bool broadcasts_to(const Shape& shape, const Shape& target);

/// Strides that show a tensor under the shape `target`, to which it must broadcast.
Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target);

/// The same for a row-major tensor.
Strides broadcast_strides(const Shape& shape, const Shape& target);

}  // namespace samebit::ops
