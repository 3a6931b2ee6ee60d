#include "runtime/sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "base/float_mode.h"
#include "base/format.h"
#include "cpu/target.h"
#include "numerics/random.h"

namespace samebit {
namespace {

constexpr float kLikeliestWeight = 0x1p30F;
/// The total weight of this many tokens is still exact in float64.
constexpr Index kLargestVocabulary = Index{1} << 23;
/// exp of this gives a weight of 0, and is not subnormal, which is slow on some CPUs.
constexpr float kWeightlessExponent = -32;

/// Turns a float's bits into an integer of the same order, and back. Compilers vectorise the
/// maximum of integers, but not that of floats.
std::int32_t flip_negative(std::int32_t bits) {
  return bits ^ ((bits >> 31) & std::numeric_limits<std::int32_t>::max());
}

float highest_logit(std::span<const float> logits) {
  if (logits.empty() || std::ssize(logits) > kLargestVocabulary) {
    fail(ErrorCode::kInvalidArgument, "there must be 1 to {} logits, not {}", kLargestVocabulary,
         logits.size());
  }
  std::int32_t highest = std::numeric_limits<std::int32_t>::min();
  std::int32_t has_nan = 0;
  for (const float logit : logits) {
    highest = std::max(highest, flip_negative(std::bit_cast<std::int32_t>(logit)));
    has_nan |= static_cast<std::int32_t>(std::isnan(logit));
  }
  const float result = has_nan != 0 ? std::numeric_limits<float>::quiet_NaN()
                                    : std::bit_cast<float>(flip_negative(highest));
  if (!std::isfinite(result)) {
    fail(ErrorCode::kRunFailed, "no token can be drawn, since the highest logit is {}", result);
  }
  return result;
}

std::int64_t likeliest_token(std::span<const float> logits) {
  return std::ranges::find(logits, highest_logit(logits)) - logits.begin();
}

void weigh_logits(std::span<const float> logits, float highest, float temperature,
                  std::span<std::int32_t> weights) {
  // All targets give the same bits.
  static const cpu::Kernels& kernels = cpu::choose_target("").kernels;
  std::array<float, 1024> block{};
  const cpu::Rows row = {.data = block.data()};
  for (Index first = 0; first < std::ssize(logits); first += std::ssize(block)) {
    const Index count = std::min<Index>(std::ssize(block), std::ssize(logits) - first);
    for (Index index = 0; index < count; ++index) {
      block[index] = std::max((logits[first + index] - highest) / temperature, kWeightlessExponent);
    }
    kernels.map(Primitive::kExp, row, row, 1, count, block.data(), count);
    for (Index index = 0; index < count; ++index) {
      weights[first + index] = static_cast<std::int32_t>(block[index] * kLikeliestWeight);
    }
  }
}

/// A token's weight and then its index, inverted, so that the greater rank is the better token.
using TokenRank = std::uint64_t;

TokenRank rank_of_token(std::int32_t weight, Index token) {
  return static_cast<TokenRank>(weight) << 32 | ~static_cast<std::uint32_t>(token);
}

std::int64_t weight_in_rank(TokenRank rank) {
  return static_cast<std::int64_t>(rank >> 32);
}

std::int64_t total_weight(std::span<const std::int32_t> weights) {
  return std::accumulate(weights.begin(), weights.end(), std::int64_t{0});
}

std::int64_t total_weight(std::span<const TokenRank> ranks) {
  return std::transform_reduce(ranks.begin(), ranks.end(), std::int64_t{0}, std::plus(),
                               weight_in_rank);
}

/// The best `count` of the tokens that weigh more than `bar`, in any order. The bar rises whenever
/// twice that many have been gathered, so most tokens cost one comparison.
std::vector<TokenRank> heaviest_tokens(std::span<const std::int32_t> weights, Index count,
                                       std::int64_t bar) {
  std::vector<TokenRank> ranks;
  const auto trim = [&] {
    std::ranges::nth_element(ranks, ranks.begin() + count - 1, std::greater());
    ranks.resize(count);
    return weight_in_rank(ranks.back());
  };
  for (Index token = 0; token < std::ssize(weights); ++token) {
    if (weights[token] > bar) {
      ranks.push_back(rank_of_token(weights[token], token));
      bar = std::ssize(ranks) == 2 * count ? trim() : bar;
    }
  }
  if (std::ssize(ranks) > count) {
    trim();
  }
  return ranks;
}

/// Keeps the fewest of the best tokens that together weigh `enough`, by bisection.
void keep_nucleus(std::vector<TokenRank>& ranks, std::int64_t enough) {
  auto first = ranks.begin();
  auto last = ranks.end();
  while (last - first > 1) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last, std::greater());
    const std::int64_t better = total_weight(std::span<const TokenRank>(first, middle));
    if (better >= enough) {
      last = middle;
    } else {
      enough -= better;
      first = middle;
    }
  }
  ranks.erase(last, ranks.end());
}

void filter_tokens(const Sampler& sampler, std::span<std::int32_t> weights) {
  const Index size = std::ssize(weights);
  const bool has_top_k = sampler.top_k > 0 && sampler.top_k < size;
  if (!has_top_k && sampler.top_p >= 1) {
    return;
  }
  const auto share_of = [&](std::int64_t total) {
    return static_cast<std::int64_t>(std::ceil(sampler.top_p * static_cast<double>(total)));
  };
  std::vector<TokenRank> ranks;
  if (has_top_k) {
    ranks = heaviest_tokens(weights, static_cast<Index>(sampler.top_k), 0);
    keep_nucleus(ranks, share_of(total_weight(ranks)));
  } else {
    // The tokens up to this bar together weigh no more than what top_p leaves out.
    const std::int64_t total = total_weight(weights);
    ranks = heaviest_tokens(weights, size, (total - share_of(total)) / size);
    keep_nucleus(ranks, share_of(total));
  }
  std::ranges::fill(weights, 0);
  for (const TokenRank rank : ranks) {
    weights[~static_cast<std::uint32_t>(rank)] = static_cast<std::int32_t>(weight_in_rank(rank));
  }
}

}  // namespace

void weigh_tokens(const Sampler& sampler, std::span<const float> logits,
                  std::span<std::int32_t> weights) {
  const StandardFloatMode mode;
  if (sampler.temperature == 0) {
    std::ranges::fill(weights, 0);
    weights[likeliest_token(logits)] = static_cast<std::int32_t>(kLikeliestWeight);
    return;
  }
  weigh_logits(logits, highest_logit(logits), sampler.temperature, weights);
  filter_tokens(sampler, weights);
}

std::int64_t draw_token(const Sampler& sampler, std::span<const float> logits,
                        std::uint64_t position) {
  const StandardFloatMode mode;
  if (sampler.temperature == 0) {
    return likeliest_token(logits);
  }
  std::vector<std::int32_t> weights(logits.size());
  weigh_tokens(sampler, logits, weights);
  const double uniform = numerics::RandomStream(sampler.seed, 0, 0).uniform(position);
  // A product with a number below 1 rounds to less than the total, so a token is found.
  auto left = static_cast<std::int64_t>(uniform * static_cast<double>(total_weight(weights)));
  std::int64_t token = 0;
  for (; left >= weights[token]; ++token) {
    left -= weights[token];
  }
  return token;
}

}  // namespace samebit
