// Rotary position embedding: turns pairs of a head's elements by angles that depend on the token's
// position. Both RotaryEmbedding operators and GroupQueryAttention share it.
#pragma once

#include <cstdint>
#include <span>

#include "ops/heads.h"

namespace samebit::ops {

/// Throws unless both tables have one shape, (position, pair), with no more pairs than a head has.
void expect_rotary_tables(const Shape& cosines, const Shape& sines, std::int64_t head_size);

/// Float32 heads with one pair of their first elements turned for each column of the tables.
/// `positions` has a row of the tables for each batch entry and token; one out of range throws.
/// A pair is two neighbours if `is_interleaved`, and else one element from each half.
Tensor rotate(const Tensor& heads, const Tensor& cosines, const Tensor& sines,
              std::span<const std::int64_t> positions, bool is_interleaved);

/// For each batch entry of these heads, `first` and the positions after it.
Ints consecutive_positions(const Shape& heads, std::int64_t first);

}  // namespace samebit::ops
