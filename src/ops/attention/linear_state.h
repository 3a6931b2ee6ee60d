// The state of one head of linear attention, and the three things that a token does with it.
// LinearAttention and GatedDeltaNet share it, and so have the same bits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "numerics/dot.h"
#include "ops/core/operator.h"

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

/// How a back end sees both operators: sequences of one length, whose tokens pass each head's
/// state.
class LinearRecurrence : public Operator {
 public:
  enum Output : std::size_t { kResult, kPresentState, kRecord };

  struct Layout {
    std::int64_t batch;
    std::int64_t tokens;
    std::int64_t heads;
    /// Of one head's LinearState.
    std::int64_t rows;
    std::int64_t columns;
    /// How many queries read each head.
    std::int64_t queries;
    float scale;
    /// The index of that input.
    std::size_t past_state;
    /// The state's tensors hold one column after another.
    bool is_transposed;
  };

  /// What one token brings to one head.
  struct Token {
    /// What each row of the state is first multiplied by.
    const float* factors;
    const float* key;
    const float* value;
    /// One after another.
    const float* queries;
    std::optional<float> rate;
  };

  /// The floats of scratch that a Token needs for each row of the state.
  static constexpr std::int64_t kScratchPerRow = 3;

  /// Absent if the sequences may differ in length.
  virtual std::optional<Layout> layout(const Shapes& shapes) const = 0;
  /// Fills `tokens` for one head, from token `first` of the whole batch on. The state is not empty.
  virtual void read_tokens(const Context& context, std::int64_t head, std::int64_t first,
                           std::span<Token> tokens, float* scratch) const = 0;
};

}  // namespace samebit::ops
