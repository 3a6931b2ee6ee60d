// Conversions between float32 and float16, and the search for NaNs in a run's outputs.

#include "cpu/simd/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

bool has_nan(const float* input, Index length) {
  // A NaN has the largest magnitude of all, when read as an integer.
  const auto magnitude = [&](Index index, Index count) {
    return Lanes::bits(Lanes::abs(load(input + index, count)));
  };
  Integers largest = Lanes::splat_int(0);
  Index index = 0;
  for (; index + 4 * lanes() <= length; index += 4 * lanes()) {
    const auto pair = [&](Index start) {
      return larger_integers(magnitude(start, lanes()), magnitude(start + lanes(), lanes()));
    };
    largest = larger_integers(largest, larger_integers(pair(index), pair(index + 2 * lanes())));
  }
  for (; index < length; index += lanes()) {
    largest = larger_integers(largest, magnitude(index, least(lanes(), length - index)));
  }
  return largest_integer_lane(largest) > 0x7F800000;
}

#if SAMEBIT_CONVERTS_HALVES
/// As for_vectors(), for a body so short that the loop's own instructions would slow it.
template <class Body>
HWY_INLINE void for_vectors_in_fours(Index length, const Body& body) {
  Index start = 0;
  for (; start + 4 * lanes() <= length; start += 4 * lanes()) {
#pragma GCC unroll 4
    for (Index vector = 0; vector < 4; ++vector) {
      body(start + vector * lanes(), lanes());
    }
  }
  for (; start < length; start += lanes()) {
    body(start, least(lanes(), length - start));
  }
}

void widen_halves(const void* input, Index length, void* output) {
  for_vectors_in_fours(length, [&](Index index, Index count) {
    store(load_halves(static_cast<const std::uint16_t*>(input) + index, count),
          static_cast<float*>(output) + index, count);
  });
}

void round_to_halves(const void* input, Index length, void* output) {
  for_vectors_in_fours(length, [&](Index index, Index count) {
    store_halves(load(static_cast<const float*>(input) + index, count),
                 static_cast<std::uint16_t*>(output) + index, count);
  });
}
#endif

}  // namespace

void install_conversion(Kernels& kernels) {
  kernels.has_nan = has_nan;
#if SAMEBIT_CONVERTS_HALVES
  kernels.widen_halves = widen_halves;
  kernels.round_to_halves = round_to_halves;
#endif
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
