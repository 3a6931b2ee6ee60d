// Lets a run be stopped in the middle of a line: the elements that one reduction, softmax or
// normalisation covers. for_ranges() checks only between lines, but one may be a whole tensor.
#pragma once

#include "cpu/simd/common.h"

namespace samebit {

// From base/job.h, which a kernel cannot include: the linker might pick this target's copy of an
// inline function there for the whole library. Being cold keeps the loops' vectors in registers.
[[gnu::cold]] void check_stop();  // NOLINT(readability-redundant-declaration)

}  // namespace samebit

namespace samebit::cpu::SAMEBIT_TARGET {

/// The elements of a line between two checks. A multiple of rule 3's block.
constexpr Index kStretch = 1 << 16;

/// The rows between two checks, in a loop that goes down several columns at once.
constexpr Index kStretchOfRows = 1 << 10;

/// Calls check_stop() if `place` is a positive multiple of `kEvery`, which is a power of two.
template <Index kEvery>
HWY_INLINE void check_stop_at(Index place) {
  if (HWY_UNLIKELY((place & (kEvery - 1)) == 0 && place > 0)) {
    check_stop();
  }
}

/// As for_vectors(), but calls check_stop() after every kStretch elements.
template <class Body>
HWY_INLINE void for_line(Index length, const Body& body) {
  Index index = 0;
  for (; length - index > kStretch; check_stop()) {
    for (const Index end = index + kStretch; index < end; index += lanes()) {
      body(index, lanes());
    }
  }
  for (; index + lanes() <= length; index += lanes()) {
    body(index, lanes());
  }
  if (index < length) {
    body(index, length - index);
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
