#include "ops/core/arguments.h"

#include <algorithm>
#include <cmath>

#include "base/type_set.h"
#include "ops/core/axes.h"

namespace samebit::ops {

Ints integer_list(const Tensor& tensor, std::string_view name) {
  if (tensor.rank() > 1) {
    fail(ErrorCode::kRunFailed, "'{}' must have rank 1, but has the shape {}", name,
         tensor.shape());
  }
  if (kIndexTypes.contains(tensor.type())) {
    return to_integers(tensor);
  }
  Ints values;
  dispatch_float(tensor.type(), [&]<class T>() {
    for (const T value : tensor.elements<T>()) {
      if (std::trunc(value) != value || std::abs(value) >= 0x1p63) {
        fail(ErrorCode::kRunFailed, "'{}' holds {}, which is not a 64-bit integer", name, value);
      }
      values.push_back(static_cast<std::int64_t>(value));
    }
  });
  return values;
}

Shape length_list(const Tensor& tensor, std::string_view name) {
  Shape lengths(integer_list(tensor, name));
  if (std::ranges::any_of(lengths, [](std::int64_t length) { return length < 0; })) {
    fail(ErrorCode::kRunFailed, "'{}' is {}, but must have no negative entry", name, lengths);
  }
  return lengths;
}

void expect_one_element(const Shape& shape, std::string_view name) {
  if (shape.element_count() != 1) {
    fail(ErrorCode::kRunFailed, "'{}' must have one element, but has the shape {}", name, shape);
  }
}

void expect_one_for_each_row(const Shape& shape, std::int64_t rows, std::string_view name) {
  if (shape != Shape{rows}) {
    fail(ErrorCode::kRunFailed, "'{}' has the shape {}, but must have [{}]", name, shape, rows);
  }
}

}  // namespace samebit::ops
