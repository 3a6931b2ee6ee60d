// Helpers for the attributes and inputs that name axes: resolving negative ones, checking lists of
// them, and seeing a shape as (outer, length, inner) around them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/attributes.h"
#include "samebit/tensor.h"

namespace samebit::ops {

/// An axis that may count from the end, as an index. Throws unless -rank <= axis < rank.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);

/// Which axes a list names. Throws if one is out of range or named twice.
std::vector<bool> mark_axes(const Ints& axes, std::size_t rank);

/// The elements of an int32 or int64 tensor.
Ints to_integers(const Tensor& tensor);

Ints counting_to(std::int64_t count);

/// How many blocks cover a length. Unlike divide_rounding_up(), it cannot overflow.
inline std::int64_t block_count(std::int64_t length, std::int64_t block_size) {
  return length / block_size + (length % block_size != 0 ? 1 : 0);
}

/// The length of axis 1 of a shape (batch, channels, ...). Throws if there is no such axis.
std::int64_t channels_of(const Shape& input);

/// A shape seen as three axes: those before a range of axes, the range, and those after it.
struct AxisSplit {
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

/// The range runs from axis `first` up to, but without, axis `last`.
AxisSplit split_at(const Shape& shape, std::size_t first, std::size_t last);

}  // namespace samebit::ops
