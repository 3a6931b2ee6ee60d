// Float32 fma for vectors that have no such instruction. The product of two floats is exact in
// double, so only the sum is rounded twice: to double, and then to float. That equals one rounding
// unless the first lands on a tie, the point halfway between two floats. simd.h includes this.
#pragma once

#include <cstdint>
#include <cstdlib>

#include <hwy/highway.h>

// Highway does not use WebAssembly's relaxed multiply-add, which an engine need not fuse. The
// module that has it runs only where a probe has shown that it is fused.
#ifdef __wasm_relaxed_simd__
#define SAMEBIT_EMULATES_FMA 0
#else
#define SAMEBIT_EMULATES_FMA (!HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR)
#endif

#if SAMEBIT_EMULATES_FMA
namespace samebit::cpu::SAMEBIT_TARGET::emulated {

namespace hn = hwy::HWY_NAMESPACE;

using NarrowTag = hn::Full128<float>;
using WideTag = hn::Full128<double>;
using Narrow = hn::Vec<NarrowTag>;
using Wide = hn::Vec<WideTag>;

/// The bits of a double that a normal float lacks, and what they are at a tie.
inline constexpr std::int32_t kExtraBits = (1 << 29) - 1;
inline constexpr std::int32_t kTie = 1 << 28;

/// Rounding to odd keeps in the last bit whether anything was lost, and so never makes a tie.
HWY_INLINE Wide sum_rounded_to_odd(Wide a, Wide b) {
  const WideTag tag;
  const hn::RebindToSigned<WideTag> bits_tag;
  const Wide sum = hn::Add(a, b);
  const Wide part = hn::Sub(sum, a);
  const Wide lost = hn::Add(hn::Sub(a, hn::Sub(sum, part)), hn::Sub(b, part));
  const auto inexact =
      hn::BitCast(bits_tag, hn::VecFromMask(tag, hn::Gt(hn::Abs(lost), hn::Zero(tag))));
  const auto overshot = hn::BroadcastSignBit(hn::BitCast(bits_tag, hn::Xor(sum, lost)));
  const auto truncated = hn::Add(hn::BitCast(bits_tag, sum), hn::And(overshot, inexact));
  return hn::BitCast(tag, hn::Or(truncated, hn::And(inexact, hn::Set(bits_tag, 1))));
}

HWY_INLINE Wide lower(Narrow x) {
  return hn::PromoteLowerTo(WideTag(), x);
}
HWY_INLINE Wide upper(Narrow x) {
  return hn::PromoteUpperTo(WideTag(), x);
}
HWY_INLINE Narrow narrowed(Wide low, Wide high) {
  const hn::Half<NarrowTag> half;
  return hn::Combine(NarrowTag(), hn::DemoteTo(half, high), hn::DemoteTo(half, low));
}

/// The words that hold the extra bits.
HWY_INLINE auto lower_words(Wide low, Wide high) {
  const hn::RebindToSigned<NarrowTag> words;
  return hn::ConcatEven(words, hn::BitCast(words, high), hn::BitCast(words, low));
}

HWY_NOINLINE inline Narrow careful_fma(Narrow a, Narrow b, Narrow c) {
  return narrowed(sum_rounded_to_odd(hn::Mul(lower(a), lower(b)), lower(c)),
                  sum_rounded_to_odd(hn::Mul(upper(a), upper(b)), upper(c)));
}

HWY_INLINE Narrow fma(Narrow a, Narrow b, Narrow c) {
  const hn::RebindToSigned<NarrowTag> words;
  const Wide low = hn::Add(hn::Mul(lower(a), lower(b)), lower(c));
  const Wide high = hn::Add(hn::Mul(upper(a), upper(b)), upper(c));
  const Narrow result = narrowed(low, high);
  const auto is_tie =
      hn::Eq(hn::And(lower_words(low, high), hn::Set(words, kExtraBits)), hn::Set(words, kTie));
  // Up to the smallest normal float, ties lie at other bits. A sum that rounds to zero was exact.
  // The offset takes the magnitudes from 1 to that float's to the highest integers.
  constexpr std::int32_t kOffset = INT32_MAX - 0x00800000;
  const auto is_tiny = hn::Gt(hn::Add(hn::BitCast(words, hn::Abs(result)), hn::Set(words, kOffset)),
                              hn::Set(words, kOffset));
  return HWY_LIKELY(hn::AllFalse(words, hn::Or(is_tie, is_tiny))) ? result : careful_fma(a, b, c);
}

HWY_NOINLINE inline Narrow outlined_fma(Narrow a, Narrow b, Narrow c) {
  return fma(a, b, c);
}

}  // namespace samebit::cpu::SAMEBIT_TARGET::emulated
#endif
