// The bookkeeping of a beam search for one prompt: the scores of the sequences that go on, and the
// best of those that have ended.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/generation/decoder.h"

namespace samebit::ops {

struct BeamOptions {
  std::int64_t width;
  float length_penalty;
  /// The search ends as soon as `width` sequences have, even if a later one could be better.
  bool stops_early;
  std::int64_t end_token;
  std::int32_t pad_token;
};

class Beams {
 public:
  struct Ended {
    Tokens tokens;
    float score;
  };

  struct Continuation {
    std::int64_t beam;
    std::int32_t token;
  };

  explicit Beams(const BeamOptions& options);

  bool is_done() const { return is_done_; }
  /// The sum of the scores of a beam's tokens.
  float total(std::int64_t beam) const { return totals_[beam]; }

  /// Chooses what each beam becomes. `candidates` is (beam, token), with at least two tokens, and
  /// has the totals that the beams' `sequences` would have with each token.
  std::vector<Continuation> step(std::span<const float> candidates,
                                 std::span<const Tokens> sequences);

  /// Ends the sequences that still go on. Returns the `width` best of all, best first.
  const std::vector<Ended>& finish(std::span<const Tokens> sequences);

 private:
  float normalised(float total, const Tokens& tokens) const;
  void end(const Tokens& tokens, float total);

  BeamOptions options_;
  std::vector<float> totals_;
  std::vector<Ended> ended_;
  bool is_done_ = false;
};

}  // namespace samebit::ops
