// Sine, cosine, tangent and their inverses. Angles of any size are reduced with integer arithmetic
// (Payne and Hanek's method), and float32 results are the float64 ones, rounded.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "numerics/double_double.h"
#include "numerics/math.h"
#include "numerics/trigonometry.h"
#include "numerics/wide_math.h"

namespace samebit::numerics {
namespace {

// 2 / pi in base 2^32, most significant digit first. The point follows the second digit.
constexpr std::array<std::uint32_t, 40> kTwoOverPi = {
    0x00000000, 0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041,
    0xFE5163AB, 0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E,
    0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B,
    0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D,
    0x7527BAC7, 0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046, 0xFC7B6BAB};

constexpr DoubleDouble kHalfPi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};

// No double is nearer than 2^-62 to a multiple of pi / 2. With 53 bits spent on the significand and
// 2 on the quadrant, 192 bits leave every remainder at least 75.
constexpr std::size_t kDigits = 6;
using Digits = std::array<std::uint32_t, kDigits>;

/// The 32 bits of kTwoOverPi that start `position` bits after its first.
std::uint64_t two_over_pi_digit(std::size_t position) {
  const std::size_t index = position / 32;
  const std::uint64_t pair = std::uint64_t{kTwoOverPi[index]} << 32 | kTwoOverPi[index + 1];
  return pair << (position % 32) >> 32;
}

/// (a * 2 / pi) mod 4 with 190 bits after the point, least significant digit first, for a >= 1/2.
Digits quarter_turns(double a) {
  const auto bits = std::bit_cast<std::uint64_t>(a);
  const std::array<std::uint64_t, 2> significand = {bits & 0xFFFFFFFF,
                                                    (bits >> 32 & 0xFFFFF) | 0x100000};
  // a is significand * 2^(field - 1075), so earlier bits of 2 / pi add only multiples of 4.
  const auto first = static_cast<std::size_t>((bits >> 52) + 62 - 1075);
  Digits product{};
  for (std::size_t row = 0; row < significand.size(); ++row) {
    std::uint64_t carry = 0;
    for (std::size_t k = 0; row + k < kDigits; ++k) {
      carry += significand[row] * two_over_pi_digit(first + 32 * (kDigits - 1 - k));
      carry += product[row + k];
      product[row + k] = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
  }
  return product;
}

/// quadrant * pi / 2 + remainder, modulo a whole turn, with |remainder| <= pi / 4.
struct Angle {
  unsigned quadrant;
  DoubleDouble remainder;
};

/// For finite a >= 0.
Angle reduce(double a) {
  if (a <= std::numbers::pi / 4) {
    return {0, {a}};
  }
  const Digits turns = quarter_turns(a);
  const std::uint32_t top = turns[kDigits - 1];
  const unsigned quadrant = (top + (1u << 29)) >> 30;
  // The top digit is signed and the others are not. Sums that cancel are exact.
  double high = static_cast<std::int32_t>(top - (quadrant << 30)) * 0x1p-30;
  double low = 0;
  double unit = 0x1p-30;
  for (std::size_t k = kDigits - 1; k > 0; --k) {
    unit *= 0x1p-32;
    const DoubleDouble sum = exact_sum(high, turns[k - 1] * unit);
    high = sum.high;
    low += sum.low;
  }
  return {quadrant, exact_sum(high, low) * kHalfPi};
}

DoubleDouble reduced_sin(DoubleDouble r) {
  static constexpr auto kSeries =
      series<8>([](int k) { return (k % 2 == 0 ? -1 : 1) / factorial(2 * k + 3); });
  const double z = r.high * r.high;
  return exact_sum(r.high, r.high * z * horner(z, kSeries) + r.low * (1 - 0.5 * z));
}

DoubleDouble reduced_cos(DoubleDouble r) {
  static constexpr auto kSeries =
      series<8>([](int k) { return (k % 2 == 0 ? 1 : -1) / factorial(2 * k + 4); });
  const double z = r.high * r.high;
  const DoubleDouble leading = exact_sum(1, -0.5 * z);
  return exact_sum(leading.high, leading.low + (z * z * horner(z, kSeries) - r.high * r.low));
}

/// sin(|x| + quarters * pi / 2).
double shifted_sin(double x, unsigned quarters) {
  if (!std::isfinite(x)) {
    return kNan;
  }
  const Angle angle = reduce(std::fabs(x));
  const unsigned quadrant = angle.quadrant + quarters;
  const double value =
      (quadrant % 2 == 0 ? reduced_sin(angle.remainder) : reduced_cos(angle.remainder)).high;
  return quadrant % 4 < 2 ? value : -value;
}

/// atan(t) for 0 <= t <= 2^60. Halving the angle three times brings it below pi / 16.
double arc_of_tangent(DoubleDouble t) {
  static constexpr auto kSeries =
      series<12>([](int k) { return (k % 2 == 0 ? -1.0 : 1.0) / (2 * k + 3); });
  constexpr DoubleDouble kOne = {1};
  for (int halving = 0; halving < 3; ++halving) {
    t = t / (kOne + square_root(kOne + t * t));
  }
  const double z = t.high * t.high;
  return 8 * (t.high + (t.high * z * horner(z, kSeries) + t.low * (1 - z)));
}

}  // namespace

double sin(double x) {
  return std::fabs(x) < 0x1p-27 ? x : shifted_sin(x, x < 0 ? 2 : 0);
}

double cos(double x) {
  return std::fabs(x) < 0x1p-27 ? 1 : shifted_sin(x, 1);
}

double tan(double x) {
  if (!std::isfinite(x)) {
    return kNan;
  }
  if (std::fabs(x) < 0x1p-27) {
    return x;
  }
  const Angle angle = reduce(std::fabs(x));
  const DoubleDouble sine = reduced_sin(angle.remainder);
  const DoubleDouble cosine = reduced_cos(angle.remainder);
  const double value = angle.quadrant % 2 == 0 ? (sine / cosine).high : -(cosine / sine).high;
  return x < 0 ? -value : value;
}

double asin(double x) {
  const double a = std::fabs(x);
  if (std::isnan(x) || a < 0x1p-27) {
    return x;
  }
  if (a >= 1) {
    return a == 1 ? std::copysign(kHalfPi.high, x) : kNan;
  }
  const DoubleDouble cosine = square_root(exact_sum(1, -a) * exact_sum(1, a));
  return std::copysign(arc_of_tangent(DoubleDouble{a} / cosine), x);
}

double acos(double x) {
  if (std::isnan(x) || std::fabs(x) > 1) {
    return kNan;
  }
  return x == -1 ? std::numbers::pi
                 : 2 * arc_of_tangent(square_root(exact_sum(1, -x) / exact_sum(1, x)));
}

double atan(double x) {
  const double a = std::fabs(x);
  if (std::isnan(x) || a < 0x1p-27) {
    return x;
  }
  return std::copysign(arc_of_tangent({std::min(a, 0x1p60)}), x);
}

float sin(float x) {
  return static_cast<float>(std::fabs(x) <= kOrdinaryAngle ? ordinary_sin(x, 0) : sin(double{x}));
}

float cos(float x) {
  return static_cast<float>(std::fabs(x) <= kOrdinaryAngle ? ordinary_sin(x, 1) : cos(double{x}));
}

float tan(float x) {
  return static_cast<float>(tan(double{x}));
}

float asin(float x) {
  return static_cast<float>(asin(double{x}));
}

float acos(float x) {
  return static_cast<float>(acos(double{x}));
}

float atan(float x) {
  return static_cast<float>(atan(double{x}));
}

}  // namespace samebit::numerics
