// The sum of rule 3 in docs/numerics.md, a vector at a time. Reductions, Softmax and normalisation
// use it for elements that are adjacent in memory.
#pragma once

#include "cpu/simd/long_lines.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {

using numerics::kSumBlock;
using numerics::kSumPartials;

template <Index kHalf>
HWY_INLINE float fold(float* partials) {
  for (Index index = 0; index < kHalf; ++index) {
    partials[index] += partials[index + kHalf];
  }
  if constexpr (kHalf == 1) {
    return partials[0];
  } else {
    return fold<kHalf / 2>(partials);
  }
}

/// Rule 3's sum of `elements(index, count)`, which is called once for each vector. A lane is one of
/// the partial sums, and narrow vectors make several passes over a block to cover them all.
template <class Elements>
HWY_INLINE float sum_of(Index length, const Elements& elements) {
  const Floats zero = Lanes::splat(0);
  float total = 0;
  for (Index first = 0; first < length; first += kSumBlock) {
    check_stop_at<kStretch>(first);
    const Index end = least(first + kSumBlock, length);
    float partials[kSumPartials];
    for (Index lane = 0; lane < kSumPartials; lane += 2 * lanes()) {
      Floats lower = zero;
      Floats upper = zero;
      Index index = first + lane;
      for (; index + 2 * lanes() <= end; index += kSumPartials) {
        lower = Lanes::add(lower, elements(index, lanes()));
        upper = Lanes::add(upper, elements(index + lanes(), lanes()));
      }
      const auto rest = [&](Index start) {
        const Index count = least(lanes(), end - start);
        return count > 0 ? first_lanes(count, elements(start, count), zero) : zero;
      };
      store(Lanes::add(lower, rest(index)), partials + lane);
      store(Lanes::add(upper, rest(index + lanes())), partials + lane + lanes());
    }
    total += fold<kSumPartials / 2>(partials);
  }
  return total;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
