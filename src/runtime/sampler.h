// Chooses a language model's next token from its logits (rule 11 of docs/numerics.md). The tokens'
// weights are integers, so their sums are exact in any order, and nothing has to be sorted.
#pragma once

#include <cstdint>
#include <span>

namespace samebit {

struct Sampler {
  /// 0 takes the highest logit.
  float temperature = 1;
  /// 0 keeps all tokens.
  std::int64_t top_k = 0;
  double top_p = 1;
  std::uint64_t seed = 0;
};

/// Gives each token its weight: 2^30 for the likeliest, and 0 for one that is never drawn.
void weigh_tokens(const Sampler& sampler, std::span<const float> logits,
                  std::span<std::int32_t> weights);

/// `position` is the number of tokens before the new one, the prompt's included.
std::int64_t draw_token(const Sampler& sampler, std::span<const float> logits,
                        std::uint64_t position);

}  // namespace samebit
