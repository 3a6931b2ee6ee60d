#include "ops/core/arguments.h"

#include <algorithm>
#include <cmath>

#include "base/type_set.h"
#include "ops/core/axes.h"
#include "ops/core/bent_operands.h"
#include "ops/core/broadcast.h"

namespace samebit::ops {

Ints integer_list(const Tensor& tensor, std::string_view name) {
  if (tensor.rank() > 1 && !is_list_of(tensor.size(), tensor.shape(), name)) {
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

void expect_split(const Shape& lengths, std::int64_t total) {
  std::int64_t left = total;
  for (const std::int64_t length : lengths) {
    left = length > left ? -1 : left - length;
  }
  if (left != 0) {
    fail(ErrorCode::kRunFailed, "'split' is {}, but must add up to the axis's length, {}", lengths,
         total);
  }
}

std::int64_t checked_length(std::int64_t length, std::int64_t most, std::string_view what,
                            std::int64_t index) {
  if (length < 0 || length > most) {
    fail(ErrorCode::kRunFailed, "element {} of {} is {}, but must be from 0 to {}", index, what,
         length, most);
  }
  return length;
}

void expect_one_element(const Shape& shape, std::string_view name) {
  if (shape.element_count() != 1) {
    fail(ErrorCode::kRunFailed, "'{}' must have one element, but has the shape {}", name, shape);
  }
}

void expect_rank(const Shape& shape, std::size_t rank, std::string_view what) {
  if (shape.rank() != rank) {
    fail(ErrorCode::kRunFailed, "{} has shape {}, but must have rank {}", what, shape, rank);
  }
}

void expect_shape(const Shape& shape, const Shape& expected, std::string_view what) {
  if (shape != expected) {
    fail(ErrorCode::kRunFailed, "{} has shape {}, but must have {}", what, shape, expected);
  }
}

void expect_shape(const Shapes& shapes, std::size_t input, const Shape& expected,
                  std::string_view what) {
  if (shapes.has_input(input)) {
    expect_shape(shapes.input(input), expected, what);
  }
}

void expect_broadcasts_to(const Shape& shape, const Shape& target, std::string_view what,
                          std::string_view whose) {
  if (!broadcasts_to(shape, target)) {
    fail(ErrorCode::kRunFailed, "{} has shape {}, which does not broadcast to {}, {}", what, shape,
         whose, target);
  }
}

std::int64_t integer_at_least(std::int64_t least, const Tensor& tensor, std::string_view name) {
  const auto value = only_element<std::int64_t>(tensor, name);
  if (value < least) {
    fail(ErrorCode::kRunFailed, "'{}' is {}, but must be at least {}", name, value, least);
  }
  return value;
}

}  // namespace samebit::ops
