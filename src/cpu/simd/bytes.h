// What the integer kernels share: the exact operations on bytes, and the functions that fill their
// table.
#pragma once

#include "base/address.h"
#include "cpu/quantized/kernels.h"
#include "cpu/simd/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_integer_product(IntegerKernels& kernels);
void install_integer_packing(IntegerKernels& kernels);
void install_quantization(IntegerKernels& kernels);
const PlannedKernels* planned_kernels();

// Whether those are quantized/wide_terms_kernel.cc's.
#define SAMEBIT_WIDENS_TERMS (HWY_TARGET == HWY_SSE2 || HWY_ARCH_WASM)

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

#if HWY_TARGET <= HWY_AVX3 && defined(__AVX512VNNI__)
#define SAMEBIT_VNNI_PRODUCT "vpdpbusd"
#elif HWY_TARGET == HWY_AVX2 && defined(__AVXVNNI__)
// Without the prefix, an assembler chooses AVX-512's encoding.
#define SAMEBIT_VNNI_PRODUCT "%{vex%} vpdpbusd"
#endif

#if defined(SAMEBIT_VNNI_PRODUCT) || defined(__ARM_FEATURE_MATMUL_INT8)
inline constexpr bool kHasByteProducts = true;
#else
/// Whether add_byte_products() is one instruction.
inline constexpr bool kHasByteProducts = false;
#endif

/// In each lane, adds the exact dot product of a's four uint8 and b's four int8.
HWY_INLINE Integers add_byte_products(Integers a, Integers b, Integers sum) {
#ifdef SAMEBIT_VNNI_PRODUCT
  // Given the intrinsic, GCC 12 copies every accumulator to another register and back.
  asm(SAMEBIT_VNNI_PRODUCT " %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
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

/// Rounds once or twice, as suits the target. For results whose last bits decide nothing.
HWY_INLINE Floats estimate_multiply_add(Floats a, Floats b, Floats c) {
  return HWY_ARCH_WASM && !SAMEBIT_EMULATES_FMA ? Lanes::fma(a, b, c) : hn::MulAdd(a, b, c);
}

/// Asks for the next region's part of an array that has a word for each column, and may be null.
/// Like the weights, such an array has left the cache since the last run.
HWY_INLINE void prefetch_next_columns(const void* by_column, const SumRegion& region) {
  if (by_column != nullptr) {
    prefetch_range(address_of(by_column) + (region.first_column + region.columns) * kBytesPerWord,
                   kRegionColumns * kBytesPerWord);
  }
}

/// Words at any address.
HWY_INLINE Integers load_words(const std::uint8_t* source, Index count = lanes()) {
#if HWY_TARGET == HWY_SCALAR
  Word word = 0;
  __builtin_memcpy(&word, source, count * kBytesPerWord);
  return Lanes::splat_int(word);
#else
  const hn::Repartition<std::uint8_t, IntTag> tag;
  return hn::BitCast(IntTag(), count == lanes() ? hn::LoadU(tag, source)
                                                : hn::LoadN(tag, source, count * kBytesPerWord));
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

/// Rounds either way. A number out of range saturates, or else becomes one whose low half is 0.
HWY_INLINE Integers to_fixed_point(Floats x) {
#if HWY_TARGET == HWY_RVV
  return hn::NearestInt(x);  // QEMU 7.2 aborts on the conversion that truncates.
#elif HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR
  return hn::ConvertInRangeTo(IntTag(), x);
#else
  return hn::ConvertTo(IntTag(), x);
#endif
}

/// How integers with 16 bits of fraction become bytes.
struct FixedPointBytes {
  /// A fraction below this is refused.
  std::int32_t window;
  /// The whole part is clamped between 0 and `most_steps`, and added to `first`.
  std::int32_t first;
  std::int32_t most_steps;
};

/// Stores the bytes of four vectors, one after another. False if it refuses any of the numbers.
HWY_INLINE bool store_fixed_point(Integers a, Integers b, Integers c, Integers d,
                                  const FixedPointBytes& how, std::uint8_t* target) {
#if HWY_TARGET == HWY_SCALAR
  for (const Integers number : {a, b, c, d}) {
    if ((number.raw & 0xFFFF) < how.window) {
      return false;
    }
    *target++ =
        static_cast<std::uint8_t>(how.first + least(greatest(number.raw >> 16, 0), how.most_steps));
  }
  return true;
#else
  const hn::Repartition<std::uint16_t, IntTag> halves;
  const hn::Repartition<std::int16_t, IntTag> shorts;
  const hn::Repartition<std::uint8_t, IntTag> bytes;
  const auto lesser = [&](Integers x, Integers y) {
    return hn::Min(hn::BitCast(halves, x), hn::BitCast(halves, y));
  };
  const auto shortfall = hn::SaturatedSub(hn::BitCast(halves, Lanes::splat_int(how.window)),
                                          hn::Min(lesser(a, b), lesser(c, d)));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Packing works within each 128 bits of a vector, so one permutation puts the words in order.
  const auto pack = [](auto tag, auto x, auto y) { return hn::ReorderDemote2To(tag, x, y); };
#else
  const auto pack = [](auto tag, auto x, auto y) { return hn::OrderedDemote2To(tag, x, y); };
#endif
  const auto wholes = [&](Integers x, Integers y) {
    return pack(shorts, hn::ShiftRight<16>(x), hn::ShiftRight<16>(y));
  };
  auto packed = pack(bytes, wholes(a, b), wholes(c, d));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#if HWY_TARGET == HWY_AVX2
  static constexpr std::int32_t kOrder[] = {0, 4, 1, 5, 2, 6, 3, 7};
#else
  static constexpr std::int32_t kOrder[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
#endif
  packed = hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(IntTag(), packed),
                                                   hn::SetTableIndices(IntTag(), kOrder)));
#endif
  hn::StoreU(hn::Add(hn::Min(packed, hn::Set(bytes, static_cast<std::uint8_t>(how.most_steps))),
                     hn::Set(bytes, static_cast<std::uint8_t>(how.first))),
             bytes, target);
  return hn::AllTrue(IntTag(), hn::Eq(hn::BitCast(IntTag(), shortfall), hn::Zero(IntTag())));
#endif
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
