// Exact dot products of 4-bit and 8-bit integers. One operand is so small that 16-bit sums cannot
// saturate, which on x86 without VNNI is twice as fast as widening both operands.
#pragma once

#include "cpu/simd/bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {

/// Returns the vector, but makes the compiler compute it here and as written. Otherwise GCC
/// regroups integer operations, and then needs more instructions, or more registers than x86 has.
HWY_INLINE Integers pinned(Integers vector) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR
  asm volatile("" : "+v"(vector.raw));
#endif
  return vector;
}

/// The calls of add_nibble_products() that one partial sum can take: 8 * 2 * 15 * 127 < 2^15.
inline constexpr Index kMostNibbleProducts = 8;

/// In each lane, adds the dot product of four bytes from 0 to 15 and four from -127 to 127 to a
/// partial sum. That starts as 0, and only widen_partial() can read it.
HWY_INLINE Integers add_nibble_products(Integers nibbles, Integers bytes, Integers partial) {
#if HWY_TARGET == HWY_SCALAR
  for (int shift = 0; shift < 32; shift += 8) {
    const auto byte = [&](Integers word) {
      return hn::ShiftRight<24>(hn::ShiftLeftSame(word, shift));
    };
    partial = hn::Add(partial, hn::Mul(byte(nibbles), byte(bytes)));
  }
  return partial;
#elif defined(SAMEBIT_HAS_SIGNED_BYTE_PRODUCTS)
  return add_signed_byte_products(nibbles, bytes, partial);
#else
  if constexpr (kHasByteProducts) {
    return add_byte_products(nibbles, bytes, partial);
  }
  const hn::Repartition<std::int16_t, IntTag> halves;
  const auto pairs = hn::SatWidenMulPairwiseAdd(
      halves, hn::BitCast(hn::Repartition<std::uint8_t, IntTag>(), nibbles),
      hn::BitCast(hn::Repartition<std::int8_t, IntTag>(), bytes));
  return pinned(hn::BitCast(IntTag(), hn::Add(hn::BitCast(halves, partial), pairs)));
#endif
}

HWY_INLINE Integers widen_partial(Integers partial) {
  if constexpr (HWY_TARGET == HWY_SCALAR || kHasByteProducts || kHasSignedByteProducts) {
    return partial;
  }
  return add_int16_products(partial, Lanes::splat_int(0x00010001), Lanes::splat_int(0));
}

HWY_INLINE std::int32_t sum_of_integer_lanes(Integers a) {
  return hn::ReduceSum(IntTag(), a);
}

/// Each lane must be from -128 to 127.
HWY_INLINE void store_signed_bytes(Integers vector, std::int8_t* target) {
  store(hn::DemoteTo(hn::Rebind<std::int8_t, FloatTag>(), vector), target);
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
