// The short operations whose definitions branch, or need instructions that not every CPU has, and
// the table of all of a target's loops over elements.

#include "cpu/elementwise/estimates.h"
#include "cpu/elementwise/kernel_parts.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {

#if SAMEBIT_HAS_FUNCTION_LOOPS
namespace formulas::loops {
namespace {

using ops::ElementLoop;
using ops::ElementOperation;

template <class T>
HWY_INLINE T with_common_sign(T a, T b) {
  using Bits = hwy::MakeUnsigned<T>;
  return __builtin_bit_cast(T, __builtin_bit_cast(Bits, a) & __builtin_bit_cast(Bits, b));
}

/// As numerics::maximum and numerics::minimum. Equal numbers differ at most in a zero's sign.
template <class T>
HWY_INLINE T maximum(T a, T b) {
  const T other = choose(a == b, with_common_sign(a, b), b);
  return choose((int{a > b} | __builtin_isnan(a)) != 0, a, other);
}
template <class T>
HWY_INLINE T minimum(T a, T b) {
  return -maximum(-a, -b);
}

template <class T>
HWY_INLINE T clip(T x, T low, T high) {
  return minimum(maximum(x, low), high);
}

template <class T>
void clip_loop(const void* const* inputs, Index count, void* output) {
  const T low = *static_cast<const T*>(inputs[1]);
  const T high = *static_cast<const T*>(inputs[2]);
  const auto is_ordinary = [](T bound) {
    return __builtin_isnan(bound) == 0 && (bound != 0 || __builtin_signbit(bound) == 0);
  };
  if (!is_ordinary(low) || !is_ordinary(high)) {
    return kLoop<clip<T>>(inputs, count, output);
  }
  // As clamp() in simd/common.h.
  const auto* x = static_cast<const T*>(inputs[0]);
  for (Index index = 0; index < count; ++index) {
    const T lifted = x[index] <= low ? low : x[index];
    static_cast<T*>(output)[index] = high < lifted ? high : lifted;
  }
}

template <class T>
void scale_and_shift_loop(const void* const* inputs, Index count, void* output) {
  const auto* x = static_cast<const T*>(inputs[0]);
  const T scale = *static_cast<const T*>(inputs[1]);
  const T shift = *static_cast<const T*>(inputs[2]);
  for (Index index = 0; index < count; ++index) {
    static_cast<T*>(output)[index] = x[index] * scale + shift;
  }
}

template <class T, bool kSquaresDistances>
void sum_loop(const void* const* inputs, Index count, void* output) {
  using numerics::kSumPartials;
  const auto* x = static_cast<const T*>(inputs[0]);
  const T centre = kSquaresDistances ? *static_cast<const T*>(inputs[1]) : 0;
  T partials[kSumPartials] = {};
  const auto add_round = [&](Index first, Index length) __attribute__((always_inline)) {
    for (Index index = 0; index < length; ++index) {
      const T element = x[first + index];
      partials[index] += kSquaresDistances ? (element - centre) * (element - centre) : element;
    }
  };
  const Index whole = count - count % kSumPartials;
  for (Index first = 0; first < whole; first += kSumPartials) {
    add_round(first, kSumPartials);
  }
  add_round(whole, count - whole);
#pragma GCC unroll 5
  for (Index half = kSumPartials / 2; half > 0; half /= 2) {
    for (Index index = 0; index < half; ++index) {
      partials[index] += partials[index + half];
    }
  }
  *static_cast<T*>(output) = partials[0];
}

template <class T>
HWY_INLINE Truth is_nan(T x) {
  return __builtin_isnan(x) != 0;
}
template <class T>
HWY_INLINE Truth is_infinite(T x) {
  return static_cast<T>(__builtin_fabs(x)) == static_cast<T>(__builtin_inf());
}

HWY_INLINE double sign(double x) {
  return choose(__builtin_fabs(x) > 0, __builtin_copysign(1.0, x), x + 0);
}

/// Rounds ties to even. Every double from 2^52 on is whole, so adding 2^52 rounds a smaller one.
HWY_INLINE double nearest(double x) {
  const double size = __builtin_fabs(x);
  return choose(size < 0x1p52, __builtin_copysign((size + 0x1p52) - 0x1p52, x), x);
}
HWY_INLINE double below(double x) {
  return nearest(x) - choose(x < nearest(x), 1.0, 0.0);
}
HWY_INLINE double above(double x) {
  return -below(-x);
}

HWY_INLINE double root(double x) {
  return __builtin_sqrt(x);
}
HWY_INLINE double magnitude(double x) {
  return __builtin_fabs(x);
}
HWY_INLINE std::int64_t wrapped_magnitude(std::int64_t x) {
  const auto bits = static_cast<std::uint64_t>(x);
  return static_cast<std::int64_t>(x < 0 ? 0 - bits : bits);
}
template <class T>
HWY_INLINE T quotient(T a, T b) {
  return a / b;
}

// Integers take these as unsigned, and so wrap.
template <class T>
HWY_INLINE T sum(T a, T b) {
  return a + b;
}
template <class T>
HWY_INLINE T difference(T a, T b) {
  return a - b;
}
template <class T>
HWY_INLINE T product(T a, T b) {
  return a * b;
}

/// A double holds the quotient of two int32s so nearly that it truncates as the true one does.
struct IntegerDivision {
  static HWY_INLINE Attempt<std::int32_t> formula(std::int32_t a, std::int32_t b) {
    const int is_ordinary = int{b != 0} & int{b != -1};
    const double divisor = (b & -is_ordinary) | (1 - is_ordinary);
    return {static_cast<std::int32_t>(a / divisor), is_ordinary};
  }
  static std::int32_t definition(std::int32_t a, std::int32_t b) {
    if (b == 0) {
      ops::fail_for_zero_divisor();
    }
    return b == -1 ? static_cast<std::int32_t>(0 - static_cast<std::uint32_t>(a)) : a / b;
  }
};

/// The remainder is exact, or is negative because the quotient was rounded up to a whole number.
template <class T>
struct Fmod {
  static HWY_INLINE Attempt<T> formula(T a, T b) {
    const double dividend = __builtin_fabs(a);
    const double divisor = __builtin_fabs(b);
    const double times = below(dividend / divisor);
    const double rest = __builtin_fma(-times, divisor, dividend);
    return {static_cast<T>(__builtin_copysign(rest, a)), int{times < 0x1p50} & int{rest >= 0}};
  }
  static T definition(T a, T b) { return static_cast<T>(__builtin_fmod(a, b)); }
};

template <class T, ElementOperation kRelation>
HWY_INLINE Truth holds(T a, T b) {
  switch (kRelation) {
    case ElementOperation::kEqual:
      return a == b;
    case ElementOperation::kLess:
      return a < b;
    default:
      return a <= b;
  }
}

template <ElementLoop kOriginal>
void swapped(const void* const* inputs, Index count, void* output) {
  const void* const others[] = {inputs[1], inputs[0]};
  kOriginal(others, count, output);
}

template <class Bits>
HWY_INLINE Bits where(Truth condition, Bits if_true, Bits if_false) {
  const auto mask = static_cast<Bits>(0 - Bits{condition != 0});
  return (if_true & mask) | (if_false & ~mask);
}

HWY_INLINE Truth both(Truth a, Truth b) {
  return int{a != 0} & int{b != 0};
}
HWY_INLINE Truth either(Truth a, Truth b) {
  return (a | b) != 0;
}
HWY_INLINE Truth just_one(Truth a, Truth b) {
  return (a != 0) != (b != 0);
}

/// The series of estimate_expm1() is cut off with a relative error below 2^-44.8, which the
/// quotient does not magnify. All roundings, with the definition's, add less than 2^-49.
HWY_INLINE double estimate_tanh(double x) {
  constexpr double kSaturation = 20;
  const double excess = estimate_expm1(2 * capped(__builtin_fabs(x), kSaturation));
  return __builtin_copysign(excess / (excess + 2), x);
}

template <class T>
ElementLoop find_arithmetic(Primitive primitive) {
  switch (primitive) {
    case Primitive::kAdd:
      return kLoop<sum<T>>;
    case Primitive::kSub:
      return kLoop<difference<T>>;
    case Primitive::kMul:
      return kLoop<product<T>>;
    default:
      return nullptr;
  }
}

ElementLoop find_float64_primitive(Primitive primitive) {
  switch (primitive) {
    case Primitive::kAdd:
    case Primitive::kSub:
    case Primitive::kMul:
      return find_arithmetic<double>(primitive);
    case Primitive::kAbs:
      return kLoop<magnitude>;
    case Primitive::kDiv:
      return kLoop<quotient<double>>;
    case Primitive::kMin:
      return kLoop<minimum<double>>;
    case Primitive::kMax:
      return kLoop<maximum<double>>;
    case Primitive::kSqrt:
      return kLoop<root>;
    case Primitive::kSign:
      return kLoop<sign>;
    case Primitive::kRound:
      return kLoop<nearest>;
    case Primitive::kFloor:
      return kLoop<below>;
    case Primitive::kCeil:
      return kLoop<above>;
    default:
      return find_float64_function(primitive);
  }
}

ElementLoop find_primitive(Primitive primitive, ElementType type) {
  switch (type) {
    case ElementType::kFloat32:
      return primitive == Primitive::kDiv ? kLoop<quotient<float>> : nullptr;
    case ElementType::kFloat64:
      return find_float64_primitive(primitive);
    case ElementType::kInt32:
      return primitive == Primitive::kDiv && kTruncates
                 ? &formula_loop<IntegerDivision, std::int32_t, 2>
                 : find_arithmetic<std::uint32_t>(primitive);
    case ElementType::kInt64:
      return primitive == Primitive::kAbs ? kLoop<wrapped_magnitude>
                                          : find_arithmetic<std::uint64_t>(primitive);
    default:
      return nullptr;
  }
}

template <class T>
ElementLoop find_for(ElementOperation operation) {
  using enum ElementOperation;
  switch (operation) {
    case kEqual:
      return kLoop<holds<T, kEqual>>;
    case kLess:
      return kLoop<holds<T, kLess>>;
    case kLessOrEqual:
      return kLoop<holds<T, kLessOrEqual>>;
    case kGreater:
      return swapped<kLoop<holds<T, kLess>>>;
    case kGreaterOrEqual:
      return swapped<kLoop<holds<T, kLessOrEqual>>>;
    case kWhere:
      return kLoop<where<hwy::MakeUnsigned<T>>>;
    default:
      return nullptr;
  }
}

template <class T>
ElementLoop find_for_float(ElementOperation operation) {
  switch (operation) {
    case ElementOperation::kFmod:
      return formula_loop<Fmod<T>, T, 2>;
    case ElementOperation::kIsNan:
      return kLoop<is_nan<T>>;
    case ElementOperation::kIsInf:
      return kLoop<is_infinite<T>>;
    case ElementOperation::kClip:
      return clip_loop<T>;
    case ElementOperation::kScaleAndShift:
      return scale_and_shift_loop<T>;
    case ElementOperation::kSum:
      return sum_loop<T, false>;
    case ElementOperation::kSumOfSquaredDistances:
      return sum_loop<T, true>;
    default:
      return find_for<T>(operation);
  }
}

ElementLoop find_for_bytes(ElementOperation operation) {
  switch (operation) {
    case ElementOperation::kWhere:
      return kLoop<where<std::uint8_t>>;
    case ElementOperation::kAnd:
      return kLoop<both>;
    case ElementOperation::kOr:
      return kLoop<either>;
    case ElementOperation::kXor:
      return kLoop<just_one>;
    default:
      return nullptr;
  }
}

ElementLoop find_operation(ElementOperation operation, ElementType type) {
  switch (type) {
    case ElementType::kFloat32:
      return find_for_float<float>(operation);
    case ElementType::kFloat64:
      return operation == ElementOperation::kEstimatedTanh ? kLoop<estimate_tanh>
                                                           : find_for_float<double>(operation);
    case ElementType::kInt32:
      return find_for<std::int32_t>(operation);
    case ElementType::kInt64:
      return find_for<std::int64_t>(operation);
    case ElementType::kBool:
    case ElementType::kInt8:
    case ElementType::kUInt8:
      return find_for_bytes(operation);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace formulas::loops
#endif

const FunctionKernels* function_kernels() {
#if SAMEBIT_HAS_FUNCTION_LOOPS
  using namespace formulas;
  static constexpr FunctionKernels kKernels{
      loops::find_primitive, loops::find_operation, find_cast,
      draw_uniform,          draw_normal,           estimate_normal};
  return &kKernels;
#else
  return nullptr;
#endif
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
