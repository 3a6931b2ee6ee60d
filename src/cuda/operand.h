// Tensors on the GPU as steps see them: an address and strides. A kernel indexes at most kMostAxes
// axes, so these functions merge a shape's axes into a Space, and copy operands that do not fit.
#pragma once

#include <span>

#include "cuda/call.h"

namespace samebit::cuda {

/// The strides are for the shape that the step works in, and are 0 along broadcast axes.
struct Operand {
  ElementType type;
  Address address;
  Strides strides;
};

/// The axes of a shape in memory order, the slowest first.
using Order = Shape;

Order row_major_order(std::size_t rank);
/// Row-major, except that `axis` is the fastest.
Order order_with_last(std::size_t rank, std::size_t axis);
/// The order in which a value lies now, or row-major if it repeats elements.
Order order_of(Binder& binder, ValueId value);

/// A value in its present layout, broadcast to `shape`.
Operand read_under(Binder& binder, ElementType type, ValueId value, const Shape& shape);

Kernel copy_kernel(const Shape& shape, const Operand& source, const Operand& target);

/// A dense copy, in which nothing is broadcast.
Operand spread(Binder& binder, const Shape& shape, const Order& order, const Operand& operand);

/// `shape` must have at most kMostAxes axes.
Space space_of(const Shape& shape);

/// Merges the axes of `shape`, taken in `order`, as far as all operands allow, and gives each its
/// strides along those. If too many remain, or the fastest is no multiple of `run`, the operands
/// are spread first.
Space merge(Binder& binder, const Shape& shape, const Order& order, std::span<Operand> operands,
            Index run = 1);

/// Fills in a kernel's `field`. The operand's strides must be those along a Space, as from merge().
template <class T>
void point(Pointers& call, Strided<T>& field, const Operand& operand) {
  call.point(field.data, operand.address);
  for (std::size_t axis = 0; axis < operand.strides.rank(); ++axis) {
    field.strides[axis] = narrow(operand.strides[operand.strides.rank() - 1 - axis]);
  }
}

}  // namespace samebit::cuda
