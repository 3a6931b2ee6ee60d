// The float32 functions that work in float64. The compiler vectorises a loop over the formula for
// ordinary arguments, and the definition is called for the few others.

#include "cpu/simd/common.h"
#include "numerics/math.h"
#include "numerics/wide_math.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// A fixed count lets the compiler vectorise without a second loop for the rest.
constexpr Index kChunk = 32;

/// `result` if `is_ordinary`, and else NaN, which makes apply_to_row() call the definition.
HWY_INLINE float only_if(bool is_ordinary, double result) {
  const auto bits = __builtin_bit_cast(std::uint32_t, static_cast<float>(result));
  return __builtin_bit_cast(float, bits | (static_cast<std::uint32_t>(is_ordinary) - 1));
}

HWY_INLINE bool is_positive_finite(float x) {
  return __builtin_bit_cast(std::uint32_t, x) - 1 < 0x7F7FFFFFU;
}

struct Log {
  static HWY_INLINE float formula(float x, float /*y*/) {
    return only_if(is_positive_finite(x), numerics::ordinary_log(x));
  }
  static float definition(float x, float /*y*/) { return numerics::log(x); }
};

struct Log1p {
  static HWY_INLINE float formula(float x, float /*y*/) {
    const float general = only_if(is_positive_finite(1 + x), numerics::ordinary_log(1 + double{x}));
    // Chosen by bits, since a compiler will not vectorise a branch around a division.
    const std::uint32_t is_tiny = 0 - static_cast<std::uint32_t>(__builtin_fabsf(x) < 0x1p-25F);
    return __builtin_bit_cast(float, (__builtin_bit_cast(std::uint32_t, x) & is_tiny) |
                                         (__builtin_bit_cast(std::uint32_t, general) & ~is_tiny));
  }
  static float definition(float x, float /*y*/) { return numerics::log1p(x); }
};

struct Pow {
  static HWY_INLINE float formula(float x, float y) {
    const double exponent = double{y} * numerics::ordinary_log(x);
    // Rounding to float32 cannot bring an exponent below a bound that is a float32.
    const bool is_moderate = __builtin_fabsf(static_cast<float>(exponent)) <
                             static_cast<float>(numerics::kOrdinaryExponent);
    const int is_ordinary =
        int{is_positive_finite(x)} & int{is_moderate} & int{y != 2} & int{y != 3};
    return only_if(is_ordinary != 0, numerics::ordinary_exp(exponent));
  }
  static float definition(float x, float y) { return numerics::pow(x, y); }
};

template <bool kIsCosine>
struct Sine {
  static HWY_INLINE float formula(float x, float /*y*/) {
    return only_if(__builtin_fabsf(x) <= numerics::kOrdinaryAngle,
                   numerics::ordinary_sin(x, kIsCosine ? 1 : 0));
  }
  static float definition(float x, float /*y*/) {
    return kIsCosine ? numerics::cos(x) : numerics::sin(x);
  }
};

/// Pow with an exponent of 3.
struct Cube {
  static HWY_INLINE float formula(float x, float /*y*/) {
    return static_cast<float>(double{x} * double{x} * double{x});
  }
  static float definition(float x, float /*y*/) { return numerics::pow(x, 3.0F); }
};

template <class Function>
void apply_to_row(const Rows& first, const Rows* second, Index row, Index columns, float* output) {
  float x[kChunk + kMostLanes] = {};
  float y[kChunk + kMostLanes] = {};
  float results[kChunk + kMostLanes] = {};
  for (Index column = 0; column < columns; column += kChunk) {
    const Index length = least(kChunk, columns - column);
    for_vectors(length, [&](Index index, Index count) {
      store(load(first, row, column + index, count), x + index);
      if (second != nullptr) {
        store(load(*second, row, column + index, count), y + index);
      }
    });
    int missing = 0;
    for (Index index = 0; index < kChunk; ++index) {
      results[index] = Function::formula(x[index], y[index]);
      missing |= __builtin_isnan(results[index]);
    }
    for (Index index = 0; missing != 0 && index < length; ++index) {
      if (__builtin_isnan(results[index]) != 0) {
        results[index] = Function::definition(x[index], y[index]);
      }
    }
    for_vectors(length, [&](Index index, Index count) {
      store(load(results + index), output + column + index, count);
    });
  }
}

auto row_function(Primitive operation) {
  switch (operation) {
    case Primitive::kLog:
      return apply_to_row<Log>;
    case Primitive::kLog1p:
      return apply_to_row<Log1p>;
    case Primitive::kPow:
      return apply_to_row<Pow>;
    case Primitive::kSin:
      return apply_to_row<Sine<false>>;
    case Primitive::kCos:
      return apply_to_row<Sine<true>>;
    default:
      return apply_to_row<Cube>;
  }
}

}  // namespace

void map_wide(Primitive operation, const Rows& first, const Rows& second, Index rows, Index columns,
              float* output, Index stride) {
  const auto function = row_function(operation);
  for (Index row = 0; row < rows; ++row) {
    function(first, operation == Primitive::kPow ? &second : nullptr, row, columns,
             output + row * stride);
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
