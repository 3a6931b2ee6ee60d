// The float32 functions of the hot loops. Each is a template on a struct L of basic operations (see
// lanes.h), so scalar, vector and GPU code share one source and one result. Each is within 3 ULP
// for every argument and gives NaN for NaN. tests/accuracy/fit.py fits the coefficients.
#pragma once

#include "numerics/lanes.h"

#ifdef __CUDACC__
#define SAMEBIT_LANES __device__ __forceinline__
#else
#define SAMEBIT_LANES [[gnu::always_inline]] inline
#endif

namespace samebit::numerics {
namespace lanes_detail {

/// A sum with 1.5 * 2^23 rounds to an integer, which is then held in the low bits of the sum.
inline constexpr float kRounder = 0x1.8p23f;
inline constexpr float kExponentBias = 127.0f;
inline constexpr float kLog2E = 0x1.715476p+0f;
inline constexpr float kLn2High = 0x1.62e43p-1f;
inline constexpr float kLn2Low = -0x1.05c61p-29f;

/// Horner's rule by fma, with the coefficients from the highest power down.
template <class L, class... Coefficients>
SAMEBIT_LANES typename L::Float polynomial(typename L::Float x, float highest,
                                           Coefficients... lower) {
  auto sum = L::splat(highest);
  ((sum = L::fma(sum, x, L::splat(lower))), ...);
  return sum;
}

/// The float whose exponent field is the low 8 bits of `biased`: a power of two, or +0 for 0.
template <class L>
SAMEBIT_LANES typename L::Float power_of_two(typename L::Int biased) {
  return L::from_bits(L::shift_left(biased, 23));
}

/// x, or `replacement` where x < limit. NaN stays.
template <class L>
SAMEBIT_LANES typename L::Float replace_below(typename L::Float x, float limit, float replacement) {
  return L::select(L::less(x, L::splat(limit)), L::splat(replacement), x);
}

/// x, or `limit` where x > limit. NaN stays.
template <class L>
SAMEBIT_LANES typename L::Float at_most(typename L::Float x, float limit) {
  return L::select(L::less(L::splat(limit), x), L::splat(limit), x);
}

/// x - n ln 2.
template <class L>
SAMEBIT_LANES typename L::Float reduce(typename L::Float x, typename L::Float n) {
  return L::fma(n, L::splat(-kLn2Low), L::fma(n, L::splat(-kLn2High), x));
}

/// exp(r) for |r| <= ln 2 / 2.
template <class L>
SAMEBIT_LANES typename L::Float exp_reduced(typename L::Float r) {
  return polynomial<L>(r, 0x1.0ebd22p-7f, 0x1.573b88p-5f, 0x1.555d4p-3f, 0x1.fffdc2p-2f,
                       0x1.ffffeep-1f, 0x1p+0f);
}

}  // namespace lanes_detail

/// e^x, with gradual underflow. Exactly +0 below -104.
template <class L>
SAMEBIT_LANES typename L::Float exp_lanes(typename L::Float x) {
  using namespace lanes_detail;
  // At -176 both scales are +0, so a masked score meets no subnormal on its way to zero.
  const auto bounded = at_most<L>(replace_below<L>(x, -104.0f, -176.0f), 89.0f);
  const auto rounder = L::splat(kRounder + 2 * kExponentBias);
  const auto biased = L::fma(bounded, L::splat(kLog2E), rounder);
  const auto fraction = exp_reduced<L>(reduce<L>(bounded, L::sub(biased, rounder)));
  // 2^n may lie outside float32, but its two halves do not.
  const auto half = L::shift_right(L::bits(biased), 1);
  const auto other_half = L::sub_int(L::bits(biased), half);
  return L::mul(L::mul(fraction, power_of_two<L>(half)), power_of_two<L>(other_half));
}

/// For x <= 0 or NaN only: +0 below -87, and otherwise the bits of exp_lanes. Never subnormal.
template <class L>
SAMEBIT_LANES typename L::Float exp_nonpositive_lanes(typename L::Float x) {
  using namespace lanes_detail;
  // At -88 the scale is +0.
  const auto bounded = replace_below<L>(x, -87.0f, -88.0f);
  const auto rounder = L::splat(kRounder + kExponentBias);
  const auto biased = L::fma(bounded, L::splat(kLog2E), rounder);
  const auto fraction = exp_reduced<L>(reduce<L>(bounded, L::sub(biased, rounder)));
  return L::mul(fraction, power_of_two<L>(L::bits(biased)));
}

/// 1 / (1 + e^-x), in [0, 1]. The negative tail keeps its relative accuracy.
template <class L>
SAMEBIT_LANES typename L::Float sigmoid_lanes(typename L::Float x) {
  using namespace lanes_detail;
  // Both sides of the quotient carry a factor of 2^32, so that only the division can underflow.
  // At -110 the scale is +0.
  const auto one = L::splat(0x1p32f);
  const auto bounded = replace_below<L>(L::negate(L::abs(x)), -104.0f, -110.0f);
  const auto rounder = L::splat(kRounder + kExponentBias + 32);
  const auto biased = L::fma(bounded, L::splat(kLog2E), rounder);
  const auto r = reduce<L>(bounded, L::sub(biased, rounder));
  // One degree more than exp_reduced, to leave room for the errors of the quotient.
  const auto fraction = polynomial<L>(r, 0x1.697c96p-10f, 0x1.1239a4p-7f, 0x1.555ap-5f,
                                      0x1.555492p-3f, 0x1.fffffap-2f, 0x1p+0f, 0x1p+0f);
  const auto scale = power_of_two<L>(L::bits(biased));
  const auto numerator = L::select(L::less(x, L::splat(0.0f)), L::mul(fraction, scale), one);
  return L::div(numerator, L::fma(fraction, scale, one));
}

/// tanh(x), odd and in [-1, 1], as -m / (m + 2) with m = e^(-2|x|) - 1.
template <class L>
SAMEBIT_LANES typename L::Float tanh_lanes(typename L::Float x) {
  using namespace lanes_detail;
  const auto a = at_most<L>(L::abs(x), 10.0f);
  const auto rounder = L::splat(kRounder + kExponentBias);
  const auto biased = L::fma(a, L::splat(-2 * kLog2E), rounder);
  // kLn2Low is not needed: its share grows with n, but is scaled by 2^n.
  const auto r = L::fma(L::sub(biased, rounder), L::splat(kLn2High / 2), a);
  const auto slope = polynomial<L>(r, 0x1.6b974cp-4f, -0x1.12253ap-2f, 0x1.5556f6p-1f,
                                   -0x1.5554b4p+0f, 0x1.fffffep+0f, -0x1p+1f);
  const auto scale = power_of_two<L>(L::bits(biased));
  const auto m = L::fma(L::mul(scale, r), slope, L::sub(scale, L::splat(1.0f)));
  return L::copy_sign(L::div(m, L::add(m, L::splat(2.0f))), x);
}

/// erf(x), odd and in [-1, 1], as 1 - (1 - w / 2)^2. One polynomial w covers every argument,
/// because the square root of erfc is much tamer than erfc.
template <class L>
SAMEBIT_LANES typename L::Float erf_lanes(typename L::Float x) {
  using namespace lanes_detail;
  const auto a = at_most<L>(L::abs(x), 4.0f);
  const auto excess =
      polynomial<L>(a, -0x1.0c5d6p-18f, 0x1.6da57cp-14f, -0x1.984d54p-11f, 0x1.cc4c96p-9f,
                    -0x1.e42e34p-8f, 0x1.08c7eep-9f, 0x1.36a71ep-7f, 0x1.261214p-5f,
                    -0x1.6178aep-4f, -0x1.924ac6p-3f, 0x1.45f17p-2f, 0x1.06ebbp-3f);
  const auto w = L::fma(a, excess, a);
  return L::copy_sign(L::fma(L::mul(w, L::splat(-0.25f)), w, w), x);
}

}  // namespace samebit::numerics
