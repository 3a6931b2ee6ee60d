// What the integer kernels share: the exact operations on bytes, and the functions that fill their
// table.
#pragma once

#include "cpu/quantized/kernels.h"
#include "cpu/simd/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_integer_product(IntegerKernels& kernels);
void install_integer_bounds(IntegerKernels& kernels);
void install_quantization(IntegerKernels& kernels);

/// In each lane, adds the exact dot product of a's and b's two int16.
HWY_INLINE Integers add_int16_products(Integers a, Integers b, Integers sum) {
#if HWY_TARGET == HWY_SCALAR
  const auto low = [](Integers word) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(word)); };
  const auto high = [](Integers word) { return hn::ShiftRight<16>(word); };
  return hn::Add(sum, hn::Add(hn::Mul(low(a), low(b)), hn::Mul(high(a), high(b))));
#else
  const hn::Repartition<std::int16_t, IntTag> tag;
  return hn::Add(sum, hn::WidenMulPairwiseAdd(IntTag(), hn::BitCast(tag, a), hn::BitCast(tag, b)));
#endif
}

#if HWY_ARCH_ARM_A64 && defined(__ARM_FEATURE_DOTPROD)
#define SAMEBIT_HAS_SIGNED_BYTE_PRODUCTS
inline constexpr bool kHasSignedByteProducts = true;

/// In each lane, adds the exact dot product of a's and b's four int8.
HWY_INLINE Integers add_signed_byte_products(Integers a, Integers b, Integers sum) {
  return Integers(vdotq_s32(sum.raw, vreinterpretq_s8_s32(a.raw), vreinterpretq_s8_s32(b.raw)));
}
#else
inline constexpr bool kHasSignedByteProducts = false;
#endif

#if (HWY_TARGET <= HWY_AVX3 && defined(__AVX512VNNI__)) || defined(__ARM_FEATURE_MATMUL_INT8)
inline constexpr bool kHasByteProducts = true;
#else
/// Whether add_byte_products() is one instruction.
inline constexpr bool kHasByteProducts = false;
#endif

/// In each lane, adds the exact dot product of a's four uint8 and b's four int8.
HWY_INLINE Integers add_byte_products(Integers a, Integers b, Integers sum) {
#if HWY_TARGET <= HWY_AVX3 && defined(__AVX512VNNI__)
  // Given the intrinsic, GCC 12 copies every accumulator to another register and back.
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#elif defined(__ARM_FEATURE_MATMUL_INT8)
  sum = Integers(vusdotq_s32(sum.raw, vreinterpretq_u8_s32(a.raw), vreinterpretq_s8_s32(b.raw)));
#elif HWY_TARGET == HWY_SCALAR
  for (int shift = 0; shift < 32; shift += 8) {
    const Integers term = hn::And(hn::ShiftRightSame(a, shift), hn::Set(IntTag(), 0xFF));
    sum = hn::Add(sum, hn::Mul(term, hn::ShiftRight<24>(hn::ShiftLeftSame(b, 24 - shift))));
  }
#else
  // A tile widens each operand once, for all the products that it takes part in.
  const auto terms = hn::BitCast(hn::Repartition<std::uint16_t, IntTag>(), a);
  const auto weights = hn::BitCast(hn::Repartition<std::int16_t, IntTag>(), b);
  sum =
      add_int16_products(hn::And(a, hn::Set(IntTag(), 0x00FF00FF)),
                         hn::BitCast(IntTag(), hn::ShiftRight<8>(hn::ShiftLeft<8>(weights))), sum);
  sum = add_int16_products(hn::BitCast(IntTag(), hn::ShiftRight<8>(terms)),
                           hn::BitCast(IntTag(), hn::ShiftRight<8>(weights)), sum);
#endif
  return sum;
}

#if HWY_TARGET == HWY_AVX2
// Short sums: each half of a lane adds up the products of its own two bytes in 16 bits, which is
// exact only within the limits of quantized/bounds_kernel.cc. These are volatile assembly, or GCC
// 12 would move all of a tile's multiplications before its additions, and spill them.

HWY_INLINE Integers start_short_sums(Integers a, Integers b) {
  Integers sums;
  asm volatile("vpmaddubsw %2, %1, %0" : "=x"(sums.raw) : "x"(a.raw), "x"(b.raw));
  return sums;
}

HWY_INLINE Integers add_to_short_sums(Integers a, Integers b, Integers sums) {
  Integers products;
  asm volatile("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0"
               : "+x"(sums.raw), "=x"(products.raw)
               : "x"(a.raw), "x"(b.raw));
  return sums;
}

/// Read from memory at each use, since a tile has no register to spare.
alignas(32) constexpr std::int16_t kShortOnes[16] = {1, 1, 1, 1, 1, 1, 1, 1,
                                                     1, 1, 1, 1, 1, 1, 1, 1};

/// Adds both of a lane's short sums to its total.
HWY_INLINE Integers add_short_sums(Integers sums, Integers total) {
  asm volatile("vpmaddwd %2, %1, %1; vpaddd %1, %0, %0"
               : "+x"(total.raw), "+x"(sums.raw)
               : "m"(*reinterpret_cast<const __m256i*>(kShortOnes)));
  return total;
}

/// As add_short_sums(), for totals in memory.
HWY_INLINE void flush_short_sums(Integers sums, std::int32_t* totals) {
  asm volatile("vpmaddwd %2, %1, %1; vpaddd %0, %1, %1; vmovdqu %1, %0"
               : "+m"(*reinterpret_cast<__m256i_u*>(totals)), "+x"(sums.raw)
               : "m"(*reinterpret_cast<const __m256i*>(kShortOnes)));
}
#endif

/// Rounds once or twice, as suits the target. For results whose last bits decide nothing.
HWY_INLINE Floats estimate_multiply_add(Floats a, Floats b, Floats c) {
  return hn::MulAdd(a, b, c);
}

HWY_INLINE bool all_lanes_share_a_bit(Integers a, Integers b) {
#if HWY_TARGET <= HWY_AVX3
  return _mm512_testn_epi32_mask(a.raw, b.raw) == 0;
#else
  return hn::AllFalse(IntTag(), hn::Eq(hn::And(a, b), hn::Zero(IntTag())));
#endif
}

/// Unsigned bytes, one to a lane.
HWY_INLINE Integers load_bytes(const std::uint8_t* source, Index count = lanes()) {
  return hn::PromoteTo(IntTag(), load(source, count));
}

HWY_INLINE void store_low_bytes(Integers vector, std::uint8_t* target, Index count) {
  store(hn::TruncateTo(hn::Rebind<std::uint8_t, IntTag>(),
                       hn::BitCast(hn::RebindToUnsigned<IntTag>(), vector)),
        target, count);
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
