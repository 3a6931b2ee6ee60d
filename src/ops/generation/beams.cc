#include "ops/generation/beams.h"

#include <algorithm>

#include "numerics/math.h"
#include "ops/reduce/ranking.h"

namespace samebit::ops {
namespace {

/// All beams start as the same sequence, so all but one start far behind.
constexpr float kFarBehind = -1e9F;

}  // namespace

Beams::Beams(const BeamOptions& options) : options_(options), totals_(options.width, kFarBehind) {
  totals_[0] = 0;
}

float Beams::normalised(float total, const Tokens& tokens) const {
  return total / numerics::pow(static_cast<float>(tokens.size()), options_.length_penalty);
}

void Beams::end(const Tokens& tokens, float total) {
  const float score = normalised(total, tokens);
  ended_.insert(
      std::ranges::find_if(ended_, [&](const Ended& other) { return score > other.score; }),
      {tokens, score});
  if (std::ssize(ended_) > options_.width) {
    ended_.pop_back();
  }
}

std::vector<Beams::Continuation> Beams::step(std::span<const float> candidates,
                                             std::span<const Tokens> sequences) {
  const std::int64_t width = options_.width;
  std::vector<Continuation> next;
  if (is_done_) {
    std::ranges::fill(totals_, 0.0F);
    next.resize(width, {0, options_.pad_token});
    return next;
  }
  // Each beam has one end token, so half of these go on.
  const Ints best = best_indices(candidates, 2 * width);
  const std::int64_t vocabulary = std::ssize(candidates) / width;
  for (std::int64_t rank = 0; std::ssize(next) < width; ++rank) {
    const Continuation choice = {best[rank] / vocabulary,
                                 static_cast<std::int32_t>(best[rank] % vocabulary)};
    if (choice.token != options_.end_token) {
      totals_[next.size()] = candidates[best[rank]];
      next.push_back(choice);
    } else if (rank < width) {
      end(sequences[choice.beam], candidates[best[rank]]);
    }
  }
  is_done_ = std::ssize(ended_) == width &&
             (options_.stops_early ||
              ended_.back().score >= normalised(candidates[best[0]], sequences[0]));
  return next;
}

const std::vector<Beams::Ended>& Beams::finish(std::span<const Tokens> sequences) {
  for (std::int64_t beam = 0; beam < options_.width && !is_done_; ++beam) {
    end(sequences[beam], totals_[beam]);
  }
  return ended_;
}

}  // namespace samebit::ops
