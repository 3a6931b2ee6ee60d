// Conversions between number formats. Each rounds once, to nearest even, and gives one answer for
// every input, NaN and overflow included. A FloatFormat describes one of ONNX's small float types.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace samebit::numerics {

inline constexpr std::uint32_t kCanonicalNan32 = 0x7FC00000;
inline constexpr std::uint64_t kCanonicalNan64 = 0x7FF8000000000000;

/// A float of at most 16 bits, with a sign, an exponent and a mantissa, and subnormals.
struct FloatFormat {
  /// What the format keeps besides finite numbers.
  enum Specials : std::uint8_t {
    kInfinityAndNan,  ///< As in IEEE 754. Infinity's code follows `largest`.
    kNanOnly,         ///< Any code past `largest` is NaN.
    kNanForMinusZero,
    kFiniteOnly,
  };

  std::uint16_t sign_bit;
  int mantissa_bits;
  int bias;
  /// The code of the largest finite value.
  std::uint16_t largest;
  /// The one code that every NaN becomes.
  std::uint16_t nan;
  Specials specials;
};

inline constexpr FloatFormat kFloat16Format = {0x8000, 10,     15,
                                               0x7BFF, 0x7E00, FloatFormat::kInfinityAndNan};
inline constexpr FloatFormat kBFloat16Format = {0x8000, 7,      127,
                                                0x7F7F, 0x7FC0, FloatFormat::kInfinityAndNan};
inline constexpr FloatFormat kFloat8E4M3FnFormat = {0x80, 3, 7, 0x7E, 0x7F, FloatFormat::kNanOnly};
inline constexpr FloatFormat kFloat8E4M3FnuzFormat = {0x80, 3,    8,
                                                      0x7F, 0x80, FloatFormat::kNanForMinusZero};
inline constexpr FloatFormat kFloat8E5M2Format = {0x80, 2,    15,
                                                  0x7B, 0x7E, FloatFormat::kInfinityAndNan};
inline constexpr FloatFormat kFloat8E5M2FnuzFormat = {0x80, 2,    16,
                                                      0x7F, 0x80, FloatFormat::kNanForMinusZero};
/// This format has no NaN. ONNX's test data turns NaN into -0.
inline constexpr FloatFormat kFloat4E2M1Format = {0x8, 1, 1, 0x7, 0x8, FloatFormat::kFiniteOnly};

/// The highest positive code that is not NaN.
constexpr int largest_number(const FloatFormat& format) {
  return format.largest + (format.specials == FloatFormat::kInfinityAndNan ? 1 : 0);
}

constexpr bool is_nan(const FloatFormat& format, std::uint16_t code) {
  if (format.specials == FloatFormat::kNanForMinusZero) {
    return code == format.nan;
  }
  return (code & (format.sign_bit - 1)) > largest_number(format);
}

/// Exact. Every NaN gives the canonical float32 NaN.
constexpr float decode(const FloatFormat& format, std::uint16_t code) {
  const std::int32_t magnitude = code & (format.sign_bit - 1);
  const std::int32_t rebias = (127 - format.bias) << 23;
  std::int32_t bits = (magnitude << (23 - format.mantissa_bits)) + rebias;
  if (rebias != 0) {
    // These subnormals are normal in float32.
    const auto unit = std::bit_cast<float>(rebias - ((format.mantissa_bits - 1) << 23));
    const auto subnormal = std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * unit);
    // A mask, since compilers do not vectorise a choice that would skip float arithmetic.
    const std::int32_t is_subnormal = (magnitude - (1 << format.mantissa_bits)) >> 31;
    bits = (subnormal & is_subnormal) | (bits & ~is_subnormal);
  }
  const auto finite = static_cast<std::uint32_t>(bits);
  const std::uint32_t sign = (code & format.sign_bit) != 0 ? 0x80000000 : 0;
  const std::uint32_t number = sign | (magnitude > format.largest ? 0x7F800000 : finite);
  return std::bit_cast<float>(is_nan(format, code) ? kCanonicalNan32 : number);
}

/// The code nearest to `value`. What rounds past the largest finite value, and infinity, give that
/// largest value if `saturate` is set or the format is kFiniteOnly; else infinity, or failing that
/// NaN. Integer arithmetic only, so the floating-point mode does not matter.
template <std::floating_point Float>
constexpr std::uint16_t encode(const FloatFormat& format, Float value, bool saturate = false) {
  using Bits = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  constexpr int kMantissaBits = std::numeric_limits<Float>::digits - 1;
  constexpr int kBias = std::numeric_limits<Float>::max_exponent - 1;
  constexpr Bits kOne = 1;
  const auto bits = std::bit_cast<Bits>(value);
  const Bits magnitude = bits << 1 >> 1;
  if (magnitude > std::bit_cast<Bits>(std::numeric_limits<Float>::infinity())) {
    return format.nan;
  }
  // Rebias the exponent. If the result is subnormal, the significand is shifted right instead.
  const int field =
      magnitude >> kMantissaBits == 0 ? 1 : static_cast<int>(magnitude >> kMantissaBits);
  const int excess = kBias - format.bias;
  const int lowered = excess < field ? excess : field - 1;
  const Bits rebiased = magnitude - (static_cast<Bits>(lowered) << kMantissaBits);
  const int wanted_shift = kMantissaBits - format.mantissa_bits + excess - lowered;
  const int shift = wanted_shift < kMantissaBits + 2 ? wanted_shift : kMantissaBits + 2;
  Bits code = (rebiased + (kOne << (shift - 1)) - 1 + (rebiased >> shift & 1)) >> shift;
  if (code > format.largest) {
    if (saturate || format.specials == FloatFormat::kFiniteOnly) {
      code = format.largest;
    } else if (format.specials == FloatFormat::kInfinityAndNan) {
      code = format.largest + kOne;
    } else {
      return format.nan;
    }
  }
  const bool has_sign = code != 0 || format.specials != FloatFormat::kNanForMinusZero;
  return static_cast<std::uint16_t>(bits != magnitude && has_sign ? code | format.sign_bit : code);
}

/// `value` as a double, whose last bit is set if any bits were cut off. Rounding that double to a
/// format of at most 51 bits, in any direction, gives what rounding `value` directly would.
double round_to_odd(std::uint64_t value);
double round_to_odd(std::int64_t value);

/// Encodes an integer with one rounding.
template <std::integral Integer>
std::uint16_t encode(const FloatFormat& format, Integer value, bool saturate = false) {
  using Wide = std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>;
  return encode(format, round_to_odd(static_cast<Wide>(value)), saturate);
}

/// ONNX's `round_mode`. kNearest sends ties up.
enum class RoundMode : std::uint8_t { kUp, kDown, kNearest };

/// float8e8m0 holds the powers of two from 2^-127 to 2^127, and NaN as 0xFF.
float decode_e8m0(std::uint8_t code);

/// Encodes |value|. Outside the range (zero too), gives its nearer end if `saturate`, else NaN.
std::uint8_t encode_e8m0(double value, RoundMode mode, bool saturate);

/// Truncates toward zero, saturates at the ends of Integer, and gives 0 for NaN.
template <std::integral Integer, std::floating_point Float>
constexpr Integer saturating_cast(Float value) {
  using Limits = std::numeric_limits<Integer>;
  // A power of two, so exact, which the largest integer may not be.
  constexpr Float kPastLargest = 2 * static_cast<Float>((Limits::max() >> 1) + 1);
  if (value >= kPastLargest) {
    return Limits::max();
  }
  if (value >= static_cast<Float>(Limits::min())) {
    return static_cast<Integer>(value);
  }
  return value < 0 ? Limits::min() : 0;
}

}  // namespace samebit::numerics
