// Tensors on the GPU as steps see them, and the way from their shapes to a kernel's Space.
#pragma once

#include <span>

#include "cuda/call.h"

namespace samebit::cuda {

/// Its strides show it under some shape, to which it may have been broadcast.
struct Operand {
  ElementType type;
  Address address;
  Strides strides;
};

/// The axes of a shape in memory order, the slowest first.
using Order = Shape;

Order row_major_order(std::size_t rank);
/// Row-major, but that `axis` is the fastest.
Order order_with_last(std::size_t rank, std::size_t axis);
/// That of a value as it lies, unless it repeats elements: then row-major.
Order order_of(Binder& binder, ValueId value);

/// A value as it lies, shown under `shape`.
Operand read_under(Binder& binder, ElementType type, ValueId value, const Shape& shape);

Kernel copy_kernel(const Shape& shape, const Operand& source, const Operand& target);

/// A dense copy, in which nothing is broadcast.
Operand spread(Binder& binder, const Shape& shape, const Order& order, const Operand& operand);

/// `shape` must have at most kMostAxes.
Space space_of(const Shape& shape);

/// Merges the axes of `shape`, taken in `order`, as far as all operands allow, and gives each its
/// strides along those. If too many remain, or the fastest is no multiple of `run`, the operands
/// are spread first.
Space merge(Binder& binder, const Shape& shape, const Order& order, std::span<Operand> operands,
            Index run = 1);

/// For an operand whose strides are those along a Space.
template <class T>
void point(Pointers& call, Strided<T>& field, const Operand& operand) {
  call.point(field.data, operand.address);
  for (std::size_t axis = 0; axis < operand.strides.rank(); ++axis) {
    field.strides[axis] = narrow(operand.strides[operand.strides.rank() - 1 - axis]);
  }
}

}  // namespace samebit::cuda
