// What com.microsoft's MultiHeadAttention, Attention and QAttention share. The shape of their int32
// mask says what it means:
//
//   (batch), or (3 * batch + 2)   each sequence's length, and then offsets that add nothing to it
//   (2 * batch)                   where each sequence ends, and then where each begins
//   (batch, key)                  0 for a key that is hidden; either axis may broadcast
//   (batch, query, key)           the same for each query
//   (batch, 1, position, key)     the same for each position that a query can have
#pragma once

#include <array>

#include "ops/attention_core.h"

namespace samebit::ops {

/// Queries, keys and values, in that order.
enum Part : std::size_t { kQueries, kKeys, kValues };
using PartShapes = std::array<Shape, 3>;

/// The attributes that the three operators share, and the inputs that hide or favour keys.
class Scoring {
 public:
  /// The indices are those of the mask and of the attention bias.
  Scoring(Setup& setup, std::size_t mask, std::size_t bias);

  /// Throws unless both of those inputs fit scores of this shape.
  void check(const Shapes& shapes, const Shape& scores) const;

  /// The first `past_count` of the keys and values come from earlier steps.
  AttentionProblem problem(const Context& context, const Tensor& queries, const Tensor& keys,
                           const Tensor& values, std::int64_t past_count) const;

 private:
  AttentionOptions options_;
  float filter_;
  std::size_t mask_;
  std::size_t bias_;
};

/// The sum of two float32 tensors, of which the second broadcasts to the first.
Tensor plus(const Tensor& tensor, const Tensor& addend, ThreadPool& threads);

}  // namespace samebit::ops
