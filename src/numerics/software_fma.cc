#include "numerics/software_fma.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/cpu_features.h"

namespace samebit::numerics {

// The product is exact in double. The sum is rounded to odd, which keeps in its last bit whether
// anything was lost, so that the rounding to float is the only one that counts.
float software_fma(float a, float b, float c) {
  const double product = double{a} * b;
  const double sum = product + c;
  const double part = sum - product;
  const double lost = (product - (sum - part)) + (c - part);
  auto bits = std::bit_cast<std::uint64_t>(sum);
  if (std::abs(lost) > 0) {
    bits = (bits - (std::signbit(lost) != std::signbit(sum) ? 1 : 0)) | 1U;
  }
  return static_cast<float>(std::bit_cast<double>(bits));
}

#ifdef __SIZEOF_INT128__
namespace {

using Bits128 = __uint128_t;

/// digits * 2^exponent
struct Scaled {
  Bits128 digits;
  int exponent;
  bool is_negative;

  static Scaled of(double value) {
    int exponent = 0;
    const double fraction = std::frexp(std::abs(value), &exponent);
    return {static_cast<std::uint64_t>(fraction * 0x1p53), exponent - 53, value < 0};
  }

  int width() const {
    const auto high = static_cast<std::uint64_t>(digits >> 64U);
    return static_cast<int>(high != 0 ? 64 + std::bit_width(high)
                                      : std::bit_width(static_cast<std::uint64_t>(digits)));
  }

  /// Bits that fall off the end set the last one.
  void rescale(int wanted) {
    const int shift = std::min(wanted - std::exchange(exponent, wanted), 127);
    const Bits128 kept = shift <= 0 ? digits << -shift : digits >> shift;
    digits = kept | (shift > 0 && kept << shift != digits ? 1 : 0);
  }
};

}  // namespace

double software_fma(double a, double b, double c) {
  if (!std::isfinite(a) || !std::isfinite(b) || a == 0 || b == 0) {
    return a * b + c;
  }
  if (!std::isfinite(c) || c == 0) {
    return c == 0 ? a * b : c;
  }
  const Scaled first = Scaled::of(a);
  const Scaled second = Scaled::of(b);
  Scaled sum = {first.digits * second.digits, first.exponent + second.exponent,
                first.is_negative != second.is_negative};
  Scaled other = Scaled::of(c);
  // The larger addend gets 126 bits. If the smaller then loses any, at most one bit cancels.
  const int common = std::max(sum.exponent + sum.width(), other.exponent + other.width()) - 126;
  sum.rescale(common);
  other.rescale(common);
  if (sum.digits < other.digits) {
    std::swap(sum, other);
  }
  sum.digits += sum.is_negative == other.is_negative ? other.digits : -other.digits;
  if (sum.digits == 0) {
    return 0;
  }
  // Two bits beyond those of the result decide its rounding.
  sum.rescale(std::max(sum.exponent + sum.width() - 53, -1074) - 2);
  const auto digits = static_cast<std::uint64_t>(sum.digits);
  const std::uint64_t rounded = (digits + 1 + (digits >> 2U & 1U)) >> 2U;
  const double magnitude = std::ldexp(static_cast<double>(rounded), sum.exponent + 2);
  return sum.is_negative ? -magnitude : magnitude;
}
#endif

}  // namespace samebit::numerics

#if defined(__MINGW32__) && defined(__x86_64__)
// MinGW's fma and fmaf round more than once, so the linker sends their callers here.
extern "C" float __wrap_fmaf(float a, float b, float c) {
  static const bool has_instruction = samebit::cpu_features().avx2;
  if (!has_instruction) {
    return samebit::numerics::software_fma(a, b, c);
  }
  asm volatile("vfmadd231ss %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
  return c;
}

extern "C" double __wrap_fma(double a, double b, double c) {
  static const bool has_instruction = samebit::cpu_features().avx2;
  if (!has_instruction) {
    return samebit::numerics::software_fma(a, b, c);
  }
  asm volatile("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
  return c;
}
#endif
