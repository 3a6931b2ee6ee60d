// The exact or correctly rounded operations from which math_lanes.h builds its functions, for one
// number at a time. The cpu and cuda back ends each have a `Lanes` struct with the same members, so
// a function that is a template on that struct has one source and one result.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace samebit::numerics {

struct ScalarLanes {
  using Float = float;
  using Int = std::int32_t;
  using Mask = bool;

  static Float splat(float value) { return value; }
  static Float add(Float a, Float b) { return a + b; }
  static Float sub(Float a, Float b) { return a - b; }
  static Float mul(Float a, Float b) { return a * b; }
  static Float div(Float a, Float b) { return a / b; }
  static Float fma(Float a, Float b, Float c) { return std::fma(a, b, c); }
  static Float sqrt(Float a) { return std::sqrt(a); }
  static Float abs(Float a) { return std::fabs(a); }
  static Float negate(Float a) { return -a; }
  static Float copy_sign(Float magnitude, Float sign) { return std::copysign(magnitude, sign); }

  /// Comparisons are false when either side is NaN.
  static Mask less(Float a, Float b) { return a < b; }
  static Mask less_equal(Float a, Float b) { return a <= b; }
  static Mask equal(Float a, Float b) { return a == b; }
  static Mask is_nan(Float a) { return std::isnan(a); }
  static Float select(Mask mask, Float yes, Float no) { return mask ? yes : no; }

  static Int splat_int(std::int32_t value) { return value; }
  static Int bits(Float a) { return std::bit_cast<Int>(a); }
  static Float from_bits(Int a) { return std::bit_cast<Float>(a); }
  static Float to_float(Int a) { return static_cast<Float>(a); }
  static Int bit_and(Int a, Int b) { return a & b; }
  static Int bit_or(Int a, Int b) { return a | b; }
  /// Integer addition and subtraction wrap.
  static Int add_int(Int a, Int b) {
    return static_cast<Int>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
  }
  static Int sub_int(Int a, Int b) {
    return static_cast<Int>(static_cast<std::uint32_t>(a) - static_cast<std::uint32_t>(b));
  }
  static Int shift_left(Int a, int count) { return a << count; }
  /// Arithmetic: copies the sign bit.
  static Int shift_right(Int a, int count) { return a >> count; }
};

}  // namespace samebit::numerics
