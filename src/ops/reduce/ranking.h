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

/// The indices of the `count` highest scores, or of all if there are fewer. The best comes first.
inline Ints best_indices(std::span<const float> scores, std::int64_t count) {
  const auto is_better = [&](std::int64_t first, std::int64_t second) {
    const auto exceeds = [](float a, float b) {
      return a > b || (std::isnan(a) && !std::isnan(b));
    };
    return exceeds(scores[first], scores[second]) ||
           (!exceeds(scores[second], scores[first]) && first < second);
  };
  Ints indices = counting_to(std::ssize(scores));
  const auto last = indices.begin() + std::min<std::int64_t>(count, std::ssize(indices));
  StopMeter meter;
  std::partial_sort(indices.begin(), last, indices.end(), stoppable_order(meter, is_better));
  return {indices.begin(), last};
}

}  // namespace samebit::ops
