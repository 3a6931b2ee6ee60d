#include "ops/core/axes.h"

#include "base/stoppable.h"
#include "base/type_set.h"

namespace samebit::ops {

std::size_t resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail(ErrorCode::kRunFailed, "axis {} is out of range for rank {}", axis, rank);
  }
  return axis < 0 ? axis + count : axis;
}

std::vector<bool> mark_axes(const Ints& axes, std::size_t rank) {
  std::vector<bool> marked(rank);
  for (const std::int64_t axis : axes) {
    const std::size_t index = resolve_axis(axis, rank);
    if (marked[index]) {
      fail(ErrorCode::kRunFailed, "the axes {} name axis {} twice", Shape(axes), index);
    }
    marked[index] = true;
  }
  return marked;
}

Ints to_integers(const Tensor& tensor) {
  Ints values = stoppable_vector<std::int64_t>(tensor.size());
  dispatch<std::int32_t, std::int64_t>(tensor.type(), [&]<class T>() {
    stoppable_copy(tensor.elements<T>().data(), tensor.size(), values.data());
  });
  return values;
}

Ints counting_to(std::int64_t count) {
  Ints numbers;
  numbers.reserve(count);
  for (const std::int64_t number : stoppable(count)) {
    numbers.push_back(number);
  }
  return numbers;
}

std::int64_t channels_of(const Shape& input) {
  if (input.rank() < 2) {
    fail(ErrorCode::kRunFailed, "the input has shape {}, but needs a batch and a channel axis",
         input);
  }
  return input[1];
}

AxisSplit split_at(const Shape& shape, std::size_t first, std::size_t last) {
  return {shape.slice(0, first).element_count(), shape.slice(first, last).element_count(),
          shape.slice(last, shape.rank()).element_count()};
}

}  // namespace samebit::ops
