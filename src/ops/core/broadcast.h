// NumPy's broadcasting, for operators and kernels: the shape that two shapes broadcast to, and the
// strides that repeat a tensor to fill that shape.
#pragma once

#include <optional>

#include "base/strides.h"

namespace samebit::ops {

/// The shape that both broadcast to. Absent if there is none.
std::optional<Shape> try_broadcast(const Shape& first, const Shape& second);

/// As try_broadcast(), but throws if there is no such shape.
Shape broadcast(const Shape& first, const Shape& second);

/// Whether `shape` broadcasts to `target` without making it larger.
bool broadcasts_to(const Shape& shape, const Shape& target);

/// Strides that read a tensor as if it had the shape `target`, to which it must broadcast.
Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target);

/// For a row-major tensor.
Strides broadcast_strides(const Shape& shape, const Shape& target);

}  // namespace samebit::ops
