// Rotary position embedding: turns pairs of a head's elements by angles that depend on the token's
// position. Both RotaryEmbedding operators and GroupQueryAttention share it.
#pragma once

#include <cstdint>
#include <span>

#include "ops/attention/heads.h"

namespace samebit::ops {

/// The base of ONNX's and com.microsoft's RotaryEmbedding, which order their inputs differently.
class RotaryEmbedding : public Operator {
 public:
  void infer(Shapes& shapes) const final;
  void run(Context& context) const final;

  /// The sines are the input after the cosines.
  std::size_t cosines() const { return cosines_; }
  bool is_interleaved() const { return is_interleaved_; }
  /// How many pairs of each of these heads turn, which is also the tables' stride.
  std::int64_t pairs(const Shape& heads) const {
    return (turned_ == 0 ? heads.back() : turned_) / 2;
  }
  virtual Shape input_heads(const Shapes& shapes) const = 0;
  /// Writes the row of the tables for each batch entry and token. Throws if there is none.
  void find_positions(const Context& context, const Shape& heads,
                      std::span<std::int64_t> positions) const;

 protected:
  RotaryEmbedding(Setup& setup, std::size_t cosines, std::size_t positions);

  std::int64_t stated_heads() const { return head_count_; }
  std::int64_t turned() const { return turned_; }

 private:
  /// The cosines' shape as (position, pair). It also checks the shape of the positions.
  virtual Shape table_shape(const Shapes& shapes, const Shape& heads) const = 0;
  /// `index` counts the tokens of all batch entries.
  virtual std::int64_t position(const Context& context, const Shape& heads,
                                std::int64_t index) const = 0;

  std::size_t cosines_;
  std::int64_t head_count_;
  std::int64_t turned_;
  bool is_interleaved_;
};

void expect_position(std::int64_t position, std::int64_t rows);

/// Throws unless both tables have one shape, (position, pair), with no more pairs than a head has.
void expect_rotary_tables(const Shape& cosines, const Shape& sines, std::int64_t head_size);

/// A copy of float32 `heads`, with one pair of elements turned for each column of the tables.
/// `positions` has a row of the tables for each batch entry and token. A pair is two neighbours if
/// `is_interleaved`, and else one element from each half of the leading elements that turn.
Tensor rotate(const Tensor& heads, const Tensor& cosines, const Tensor& sines,
              std::span<const std::int64_t> positions, bool is_interleaved);

}  // namespace samebit::ops
