// Maps floats to integer keys that have the same order, for maxima, ArgMax and TopK. Comparing keys
// takes one cycle, and gives the same result on every target, for NaN and signed zeros too.
#pragma once

#include <cstdint>

#include "cpu/simd/simd.h"

namespace samebit::cpu::SAMEBIT_TARGET {

/// Below the key of any float, and below that key's complement.
inline constexpr std::int32_t kNoKey = INT32_MIN;

/// Inverts all other bits where the sign bit is set. It is its own inverse.
HWY_INLINE Integers reflect_negatives(Integers bits) {
  return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), Lanes::splat_int(INT32_MAX)));
}

/// Every NaN has the highest key, and -0 lies just below +0.
HWY_INLINE Integers order_key(Floats x) {
  const Floats nan = Lanes::from_bits(Lanes::splat_int(0x7FC00000));
  return reflect_negatives(Lanes::bits(Lanes::select(Lanes::is_nan(x), nan, x)));
}

/// As order_key(), but -0 ties with +0.
HWY_INLINE Integers sort_key(Floats x) {
  return order_key(Lanes::add(x, Lanes::splat(0)));
}

HWY_INLINE Floats from_order_key(Integers key) {
  return Lanes::from_bits(reflect_negatives(key));
}

HWY_INLINE Integers complement(Integers a) {
  return hn::Not(a);
}
HWY_INLINE std::int32_t smallest_integer_lane(Integers a) {
  return hn::ReduceMin(IntTag(), a);
}
HWY_INLINE bool any_above(Integers a, Integers b) {
  return !hn::AllFalse(IntTag(), hn::Gt(a, b));
}

HWY_INLINE Integers if_above(Integers a, Integers b, Integers yes, Integers no) {
  return hn::IfThenElse(hn::Gt(a, b), yes, no);
}

HWY_INLINE Integers lane_numbers() {
  return hn::Iota(IntTag(), 0);
}

/// kNoKey in all but the first `count` lanes.
HWY_INLINE Integers first_keys(Index count, Integers keys) {
  return Lanes::bits(
      first_lanes(count, Lanes::from_bits(keys), Lanes::from_bits(Lanes::splat_int(kNoKey))));
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
