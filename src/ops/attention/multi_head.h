// What com.microsoft's MultiHeadAttention, Attention and QAttention share. The shape of their int32
// mask says what it means:
//
//   (batch), or (3 * batch + 2)   each sequence's length, and then offsets that add nothing to it
//   (2 * batch)                   where each sequence ends, and then where each begins
//   (batch, key)                  0 for a key that is hidden; either axis may broadcast
//   (batch, query, key)           the same for each query
//   (batch, 1, position, key)     the same for each position that a query can have
#pragma once

#include "ops/attention/attention_operator.h"

namespace samebit::ops {

/// The attributes that the three operators share, and the inputs that hide or favour keys.
class MultiHeadOperator : public AttentionOperator {
 public:
  Sequence sequence(const Context& context, const AttentionSpec& spec,
                    std::int64_t index) const final;

 protected:
  /// The indices are those of the mask, of the attention bias, and of past_sequence_length. With
  /// that input, a past has room to spare and the present has its shape.
  MultiHeadOperator(Setup& setup, std::size_t mask, std::size_t bias, std::size_t past_length);

  /// Adds the options, the attention bias and the mask to a spec that has its `parts` and caches.
  AttentionSpec completed(const Shapes& shapes, AttentionSpec spec) const;
  std::int64_t heads() const { return head_count_; }

 private:
  AttentionOptions options_;
  float filter_;
  std::int64_t head_count_;
  std::size_t mask_;
  std::size_t bias_;
  std::size_t past_length_;
};

}  // namespace samebit::ops
