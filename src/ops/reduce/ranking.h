// Picks the best of a row of scores, in the order of rule 6 of docs/numerics.md: NaN is highest,
// and ties go to the lowest index.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/stoppable.h"
#include "ops/core/axes.h"

namespace samebit::ops {

/// Fills `indices` with those of all scores. The `count` highest come first, the best foremost.
inline void rank_best(std::span<const float> scores, std::int64_t count,
                      std::span<std::int64_t> indices) {
  const auto is_better = [&](std::int64_t first, std::int64_t second) {
    const auto exceeds = [](float a, float b) {
      return a > b || (std::isnan(a) && !std::isnan(b));
    };
    return exceeds(scores[first], scores[second]) ||
           (!exceeds(scores[second], scores[first]) && first < second);
  };
  for (const std::int64_t index : stoppable(std::ssize(indices))) {
    indices[index] = index;
  }
  StopMeter meter;
  std::partial_sort(indices.begin(), indices.begin() + count, indices.end(),
                    stoppable_order(meter, is_better));
}

/// The indices of the `count` highest scores, or of all if there are fewer. The best comes first.
inline Ints best_indices(std::span<const float> scores, std::int64_t count) {
  Ints indices = stoppable_vector<std::int64_t>(std::ssize(scores));
  count = std::min<std::int64_t>(count, std::ssize(scores));
  rank_best(scores, count, indices);
  return {indices.begin(), indices.begin() + count};
}

}  // namespace samebit::ops
