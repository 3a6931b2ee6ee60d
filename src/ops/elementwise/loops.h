// The types in which a back end offers its loops over elements (routines.h). Kernels include this
// header, so it holds no code.
#pragma once

#include <cstdint>

namespace samebit::ops {

/// Computes `count` elements from as many of each input. The output may be one of the inputs.
using ElementLoop = void (*)(const void* const* inputs, std::int64_t count, void* output);

/// Writes `count` numbers of the numerics::RandomStream that has this key, from index `first` on.
using RandomLoop = void (*)(std::uint64_t key, std::int64_t first, std::int64_t count,
                            double* output);

/// The operations that have loops, but are no Primitive.
enum class ElementOperation : std::uint8_t {
  kEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  /// Mod, with the sign of the dividend.
  kFmod,
  kIsNan,
  /// Of either sign.
  kIsInf,
  /// With both bounds, each of which is one number, repeated.
  kClip,
  kWhere,
  kAnd,
  kOr,
  kXor,
  /// For float64. Unlike the others, it is only within kTanhError of the definition.
  kEstimatedTanh,
  /// x * scale + shift, rounded twice. The last two inputs are one number each.
  kScaleAndShift,
  /// These two give one number: numerics::sum() of at most one of its blocks. The second takes the
  /// squares of the distances from its other input, which is one number.
  kSum,
  kSumOfSquaredDistances,
};

/// A relative error.
inline constexpr double kTanhError = 0x1p-44;

/// The error of an integer Div or Mod.
[[noreturn]] void fail_for_zero_divisor();

}  // namespace samebit::ops
