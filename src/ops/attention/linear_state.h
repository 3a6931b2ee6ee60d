// The state of one head of linear attention, and the three things that a token does with it.
// LinearAttention and GatedDeltaNet share it, and so have the same bits.
#pragma once

#include <cstdint>
#include <optional>

#include "numerics/dot.h"
#include "ops/core/setup.h"

namespace samebit::ops {

/// Which terms the attribute `update_rule` asks for.
struct UpdateRule {
  bool decays;
  /// A token writes only a share of the difference between its value and what its key finds.
  bool corrects;
};

inline UpdateRule read_update_rule(Setup& setup) {
  enum class Rule : std::uint8_t { kGatedDelta, kGated, kDelta, kLinear };
  const Rule rule = setup.choice<Rule>("update_rule", {"gated_delta", "gated", "delta", "linear"});
  return {.decays = rule == Rule::kGatedDelta || rule == Rule::kGated,
          .corrects = rule == Rule::kGatedDelta || rule == Rule::kDelta};
}

/// Throws unless the node has the input `index` exactly if its rule needs it.
inline void expect_for_rule(const Setup& setup, std::size_t index, std::string_view name,
                            bool is_needed) {
  if (setup.has_input(index) != is_needed) {
    fail(ErrorCode::kInvalidModel, "this update_rule {} {}", is_needed ? "needs" : "takes no",
         name);
  }
}

/// A matrix with a row for each element of a key, and a column for each element of a value.
struct LinearState {
  float* elements;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;

  void decay(std::int64_t row, float factor) const {
    for (std::int64_t column = 0; column < columns; ++column) {
      elements[row * row_stride + column * column_stride] *= factor;
    }
  }

  /// Stores one element of a value under a key. Returns the number by which it multiplied the key.
  float write(const float* key, std::int64_t column, float value, std::optional<float> rate) const {
    const float written = rate ? *rate * (value - find(key, column)) : value;
    for (std::int64_t row = 0; row < rows; ++row) {
      float& element = elements[row * row_stride + column * column_stride];
      element = numerics::multiply_add(key[row], written, element);
    }
    return written;
  }

  void read(const float* query, float scale, float* output) const {
    for (const std::int64_t column : stoppable(columns, rows)) {
      output[column] = find(query, column) * scale;
    }
  }

  float find(const float* key, std::int64_t column) const {
    return numerics::dot(rows, key, 1, elements + column * column_stride, row_stride);
  }
};

}  // namespace samebit::ops
