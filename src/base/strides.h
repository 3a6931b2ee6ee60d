// Where a tensor's elements lie in memory, and the one routine that moves them between layouts.
// A transpose, a slice, a broadcast and the channels-last layout are all just strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/thread_team.h"
#include "samebit/element_type.h"
#include "samebit/shape.h"

namespace samebit {

/// For each axis, the distance in elements between neighbours. It may be zero or negative.
using Strides = Shape;

/// Elements picked out of a buffer: the first lies `offset` elements in.
struct View {
  std::int64_t offset = 0;
  Strides strides;
};

Strides row_major_strides(const Shape& shape);

/// Dense strides for a shape (N, C, spatial...) in which C varies fastest.
Strides channels_last_strides(const Shape& shape);

/// Entry i of the result is entry order[i] of `list`.
Shape permuted(const Shape& list, const Shape& order);

/// The axes in memory order, slowest first.
Shape axes_by_falling_stride(const Shape& shape, const Strides& strides);

/// Whether two sets of strides put every element of `shape` in the same place.
bool same_layout(const Shape& shape, const Strides& first, const Strides& second);

/// Strides that show the same elements, in row-major order, under `new_shape`. Absent when that
/// takes a copy, which it never does for row-major strides.
std::optional<Strides> reshape_strides(const Shape& shape, const Strides& strides,
                                       const Shape& new_shape);

/// Drops axes of length one and merges neighbours that every operand walks as one run.
/// At least one axis remains.
void merge_axes(Shape& shape, std::span<Strides> operands);

/// The offset of the element that comes at place `index` in row-major order.
std::int64_t offset_of(std::int64_t index, const Shape& shape, const Strides& strides);

/// Copies every element of `shape`. Works for all element types, strings included.
void copy_strided(ElementType type, const Shape& shape, const void* source,
                  const Strides& source_strides, void* target, const Strides& target_strides,
                  ThreadTeam& threads);

inline const void* advance(const void* start, ElementType type, std::int64_t count) {
  return static_cast<const std::byte*>(start) + count * static_cast<std::int64_t>(size_of(type));
}
inline void* advance(void* start, ElementType type, std::int64_t count) {
  return static_cast<std::byte*>(start) + count * static_cast<std::int64_t>(size_of(type));
}

}  // namespace samebit
