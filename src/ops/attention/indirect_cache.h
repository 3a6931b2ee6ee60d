// Caches that attention cannot read as they lie: those that hold integers, those that drop their
// oldest tokens, and those in which a beam's past is spread over the other beams' rows.
#pragma once

#include <span>

#include "ops/attention/attention_operator.h"

namespace samebit::ops {

/// Writes the present of a quantized or sliding cache. Returns float32 heads that have each
/// sequence's past tokens and then its `fresh` ones, as the cache would give them back.
Tensor fill_staged_cache(Context& context, const Cache& cache, const Tensor& fresh,
                         std::span<const Sequence> sequences);

/// Throws unless the shape of the input cache_indirection fits the node.
void expect_beam_sources(const Shape& sources, const AttentionSpec& spec);

/// Throws unless cache_indirection names a beam for each past token.
void check_beam_sources(const Tensor& sources, std::span<const Sequence> sequences);

/// A copy of a cache in which each past token comes from the beam that `sources` names.
Tensor follow_beams(const Tensor& cache, const Tensor& sources,
                    std::span<const Sequence> sequences);

}  // namespace samebit::ops
