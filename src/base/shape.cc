#include "samebit/shape.h"

#include <algorithm>

#include "base/format.h"
#include "base/limits.h"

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
  // For the strides' sake the limit also holds for the other dimensions of an empty tensor.
  const auto allowed = static_cast<std::int64_t>(limit(Limit::kElements));
  std::int64_t count = 1;
  bool is_empty = false;
  for (const std::int64_t dimension : *this) {
    if (dimension < 0) {
      fail(ErrorCode::kInvalidArgument, "the shape {} has a negative dimension", *this);
    }
    if (dimension == 0) {
      is_empty = true;
    } else if (__builtin_mul_overflow(count, dimension, &count) || count > allowed) {
      fail(ErrorCode::kOutOfMemory, "the shape {} has too many elements, past {}", *this,
           to_string(Limit::kElements));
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
  constexpr std::size_t kMostShown = 64;
  std::vector<std::string> dimensions;
  for (const std::int64_t dimension : shape) {
    if (dimensions.size() == kMostShown) {
      dimensions.emplace_back("...");
      break;
    }
    dimensions.push_back(std::to_string(dimension));
  }
  return "[" + join(dimensions) + "]";
}

}  // namespace samebit
