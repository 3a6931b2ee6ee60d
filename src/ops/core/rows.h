// Applies a function to each row of a tensor, on several threads. A row is the elements along a
// range of axes, such as those that one Softmax normalises together.
#pragma once

#include <cstdint>

#include "base/thread_team.h"
#include "ops/core/axes.h"

namespace samebit::ops {

/// The elements of a row within a row-major tensor.
template <class T>
struct Row {
  T* first;
  std::int64_t length;
  std::int64_t stride;

  T& operator[](std::int64_t index) const { return first[index * stride]; }
};

/// Calls `body(input_row, output_row)` for each row. Both tensors have the shape that `split`
/// describes. `cost` is nanoseconds per element.
template <class T, class Body>
void map_rows(const Tensor& input, const AxisSplit& split, Tensor& output, ThreadTeam& threads,
              double cost, const Body& body) {
  if (input.size() == 0) {
    return;
  }
  const T* x = input.elements<T>().data();
  T* y = output.elements<T>().data();
  const std::int64_t length = split.length;
  const std::int64_t inner = split.inner;
  const auto visit = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t start = row / inner * length * inner + row % inner;
      body(Row<const T>{x + start, length, inner}, Row<T>{y + start, length, inner});
    }
  };
  threads.for_ranges(split.outer * inner, 20 + cost * static_cast<double>(length), visit);
}

}  // namespace samebit::ops
