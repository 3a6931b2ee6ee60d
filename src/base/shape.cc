#include "samebit/shape.h"

#include <algorithm>

#include "base/format.h"

namespace samebit {

Shape::Shape(std::initializer_list<std::int64_t> dimensions)
    : Shape(std::span(dimensions.begin(), dimensions.size())) {}

Shape::Shape(std::span<const std::int64_t> dimensions) {
  for (const std::int64_t dimension : dimensions) {
    push_back(dimension);
  }
}

Shape Shape::filled(std::size_t rank, std::int64_t dimension) {
  Shape shape;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape.push_back(dimension);
  }
  return shape;
}

std::int64_t Shape::element_count() const {
  // Leaves room for any element size, so that byte counts and strides cannot overflow either.
  // For the strides' sake the limit also holds for the other dimensions of an empty tensor.
  constexpr std::int64_t kLimit = std::int64_t{1} << 56;
  std::int64_t count = 1;
  bool is_empty = false;
  for (const std::int64_t dimension : *this) {
    if (dimension < 0) {
      fail(ErrorCode::kInvalidArgument, "the shape {} has a negative dimension", *this);
    }
    if (dimension == 0) {
      is_empty = true;
    } else if (__builtin_mul_overflow(count, dimension, &count) || count > kLimit) {
      fail(ErrorCode::kOutOfMemory, "the shape {} has too many elements", *this);
    }
  }
  return is_empty ? 0 : count;
}

Shape Shape::slice(std::size_t first, std::size_t last) const {
  return Shape(std::span(begin() + first, begin() + last));
}

void Shape::push_back(std::int64_t dimension) {
  if (inline_rank_ < kInlineRank) {
    inline_[inline_rank_++] = dimension;
    return;
  }
  if (spilled_.empty()) {
    spilled_.assign(inline_.begin(), inline_.end());
  }
  spilled_.push_back(dimension);
}

void Shape::append(const Shape& other) {
  const std::size_t count = other.rank();
  for (std::size_t axis = 0; axis < count; ++axis) {
    push_back(other[axis]);
  }
}

bool Shape::operator==(const Shape& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> dimensions;
  for (const std::int64_t dimension : shape) {
    dimensions.push_back(std::to_string(dimension));
  }
  return "[" + join(dimensions) + "]";
}

}  // namespace samebit
