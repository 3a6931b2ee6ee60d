// The dimensions of a tensor: a short list of integers that needs no allocation at usual ranks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "samebit/export.h"

namespace samebit {

class SAMEBIT_API Shape {
 public:
  /// The shape of a scalar.
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> dimensions);
  explicit Shape(std::span<const std::int64_t> dimensions);
  static Shape filled(std::size_t rank, std::int64_t dimension);

  std::size_t rank() const { return spilled_.empty() ? inline_rank_ : spilled_.size(); }

  /// The product of the dimensions. Throws if one is negative or the product overflows.
  std::int64_t element_count() const;

  const std::int64_t* begin() const { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  std::int64_t* begin() { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  const std::int64_t* end() const { return begin() + rank(); }
  std::int64_t* end() { return begin() + rank(); }
  std::int64_t operator[](std::size_t axis) const { return begin()[axis]; }
  std::int64_t& operator[](std::size_t axis) { return begin()[axis]; }
  std::int64_t back() const { return end()[-1]; }
  std::int64_t& back() { return end()[-1]; }

  /// The dimensions of the axes in [first, last).
  Shape slice(std::size_t first, std::size_t last) const;
  void push_back(std::int64_t dimension);
  void append(const Shape& other);

  bool operator==(const Shape& other) const;

 private:
  static constexpr std::size_t kInlineRank = 6;

  std::size_t inline_rank_ = 0;
  std::array<std::int64_t, kInlineRank> inline_{};
  std::vector<std::int64_t> spilled_;  // All dimensions, once there are more than kInlineRank.
};

/// Such as "[1, 3, 224, 224]".
SAMEBIT_API std::string to_string(const Shape& shape);

}  // namespace samebit
