#include "cuda/operand.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "base/format.h"
#include "fuse/layout.h"
#include "ops/core/broadcast.h"

namespace samebit::cuda {
namespace {

/// Below 2^31 by enough that the indices of the last block's idle threads do not overflow.
constexpr Index kLargestSize = (Index{1} << 31) - (Index{1} << 20);

void expect_within_reach(const Shape& shape, const Strides& strides) {
  Index reach = 0;
  for (std::size_t axis = 0; axis < shape.rank() && shape.element_count() > 0; ++axis) {
    reach += (shape[axis] - 1) * std::abs(strides[axis]);
  }
  narrow(reach);
}

}  // namespace

int narrow(Index size) {
  if (std::abs(size) > kLargestSize) {
    fail(ErrorCode::kUnsupported,
         "the cuda back end counts only up to {}, but this run needs {}; use a smaller batch, or "
         "another back end",
         kLargestSize, size);
  }
  return static_cast<int>(size);
}

Divisor divisor(Index value) {
  const std::uint64_t base = std::max(narrow(value), 1);
  const auto shift = static_cast<int>(std::bit_width(base - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - base;
  return {static_cast<int>(base), static_cast<std::uint32_t>((excess << 32U) / base + 1), shift};
}

Order row_major_order(std::size_t rank) {
  Order order = Shape::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order order_with_last(std::size_t rank, std::size_t axis) {
  Order order = row_major_order(rank);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

Order order_of(Binder& binder, ValueId value) {
  const Shape& shape = binder.shape(value);
  const Strides& strides = binder.strides(value);
  const bool is_whole = std::ranges::equal(
      shape, strides, [](Index length, Index stride) { return length == 1 || stride != 0; });
  return is_whole ? axes_by_falling_stride(shape, strides) : row_major_order(shape.rank());
}

Operand read_under(Binder& binder, ElementType type, ValueId value, const Shape& shape) {
  expect_within_reach(binder.shape(value), binder.strides(value));
  return {type, binder.read(value),
          ops::broadcast_strides(binder.shape(value), binder.strides(value), shape)};
}

Space space_of(const Shape& shape) {
  Space space{static_cast<int>(shape.rank())};
  std::transform(std::reverse_iterator(shape.end()), std::reverse_iterator(shape.begin()),
                 space.lengths, divisor);
  return space;
}

Kernel copy_kernel(const Shape& shape, const Operand& source, const Operand& target) {
  if (shape.element_count() == 0) {
    return [](const Frame&) {};
  }
  expect_within_reach(shape, source.strides);
  expect_within_reach(shape, target.strides);
  const Order order = axes_by_falling_stride(shape, target.strides);
  Shape merged = permuted(shape, order);
  std::array strides = {permuted(source.strides, order), permuted(target.strides, order)};
  merge_axes(merged, strides);

  // The axes that a Space has no room for take a launch for each of their positions.
  const std::size_t first = merged.rank() - std::min<std::size_t>(merged.rank(), kMostAxes);
  const Shape outer = merged.slice(0, first);
  const Shape inner = merged.slice(first, merged.rank());
  const auto width = static_cast<int>(size_of(source.type));
  std::vector<Kernel> parts;
  for (Index position = 0; position < outer.element_count(); ++position) {
    const auto part_of = [&](Operand whole, const Strides& along) {
      whole.address.offset += offset_of(position, outer, along.slice(0, first)) * width;
      whole.strides = along.slice(first, along.rank());
      return whole;
    };
    Call<CopyArguments> call;
    call.count = narrow(inner.element_count());
    call.element_size = width;
    call.space = space_of(inner);
    point(call, call.source, part_of(source, strides[0]));
    point(call, call.target, part_of(target, strides[1]));
    parts.push_back(call.kernel(entry::copy_elements, call.count));
  }
  return [parts = std::move(parts)](const Frame& frame) {
    for (const Kernel& part : parts) {
      part(frame);
    }
  };
}

Operand spread(Binder& binder, const Shape& shape, const Order& order, const Operand& operand) {
  const Operand copy{operand.type,
                     binder.scratch(narrow(shape.element_count()) * size_of(operand.type)),
                     strides_in_order(shape, order)};
  binder.use_again(operand.address);
  binder.emit("copy", 0, copy_kernel(shape, operand, copy));
  return copy;
}

Space merge(Binder& binder, const Shape& shape, const Order& order, std::span<Operand> operands,
            Index run) {
  narrow(shape.element_count());
  Shape merged = permuted(shape, order);
  std::vector<Strides> strides;
  for (const Operand& operand : operands) {
    strides.push_back(permuted(operand.strides, order));
  }
  merge_axes(merged, strides);
  if (merged.rank() > kMostAxes || merged.back() % run != 0) {
    for (Operand& operand : operands) {
      operand = spread(binder, shape, order, operand);
    }
    return merge(binder, shape, order, operands);
  }
  for (std::size_t index = 0; index < operands.size(); ++index) {
    operands[index].strides = strides[index];
  }
  return space_of(merged);
}

}  // namespace samebit::cuda
