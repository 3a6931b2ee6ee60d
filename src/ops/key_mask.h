// The int32 masks of com.microsoft's attention operators, whose shape says what they mean:
//
//   (batch), or (3 * batch + 2)   each sequence's length, and then offsets that add nothing to it
//   (2 * batch)                   where each sequence ends, and then where each begins
//   (batch, key)                  0 for a key that is hidden; either axis may broadcast
//   (batch, query, key)           the same for each query
//   (batch, 1, position, key)     the same for each position that a query can have
#pragma once

#include <string_view>

#include "ops/attention_core.h"

namespace samebit::ops {

/// Throws unless the input called `name` has one of these forms for scores of that shape.
void expect_key_mask(const Shape& mask, const Shape& scores, std::string_view name);

/// Narrows the problem's sequences by a mask of rank one. Any other becomes a bias, which is
/// `filter` for a hidden key and +0 elsewhere.
void apply_key_mask(const Tensor& mask, float filter, AttentionProblem& problem);

}  // namespace samebit::ops
