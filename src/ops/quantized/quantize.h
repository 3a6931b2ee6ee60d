// Linear quantization: QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear, and the steps of
// their definitions that a fast back end shares.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "numerics/cast.h"
#include "ops/core/operator.h"

namespace samebit::ops {

/// Rounds x / scale to nearest even, adds the zero point and saturates. NaN gives the zero point.
/// The last three arguments and the result are integers of at most 16 bits.
template <class T>
T quantize_quotient(T quotient, T zero_point, T lowest, T highest) {
  // Adding this rounds to an integer. Unlike std::nearbyint, that is inline on every target.
  constexpr T kRounder = T{1.5} / std::numeric_limits<T>::epsilon();
  const T number = std::isnan(quotient) ? 0 : quotient;
  const T bounded = std::min(std::max(number, lowest - zero_point), highest - zero_point);
  return (bounded + kRounder) - (kRounder - zero_point);
}

struct QuantizationParameters {
  float scale;
  std::uint8_t zero_point;
};

/// DynamicQuantizeLinear's parameters for the range of its input, which holds no NaN. The range
/// is first stretched to include zero. One too small to give a scale gets scale 1.
inline QuantizationParameters dynamic_parameters(float minimum, float maximum) {
  const float lowest = std::min(minimum, 0.0F);
  const float step = (std::max(maximum, 0.0F) - lowest) / 255;
  const float scale = step == 0 ? 1 : step;
  return {scale, static_cast<std::uint8_t>(quantize_quotient<float>(-lowest / scale, 0, 0, 255))};
}

/// DynamicQuantizeLinear's definition. `output` is as long as `input`, or empty if not wanted.
QuantizationParameters quantize_dynamically(std::span<const float> input,
                                            std::span<std::uint8_t> output);

/// What QuantizeLinear and DequantizeLinear share: which scale and zero point serve which element.
class ScaledOperator : public Operator {
 public:
  /// The input is seen as [outer, length, inner]. Element (o, l, i) takes the parameters at
  /// o * outer_stride + l / block_size * block_stride + i * inner_stride.
  struct Granularity {
    std::int64_t outer;
    std::int64_t length;
    std::int64_t inner;
    std::int64_t block_size = 1;
    std::int64_t outer_stride = 0;
    std::int64_t block_stride = 0;
    std::int64_t inner_stride = 0;
  };

  explicit ScaledOperator(Setup& setup);
  void infer(Shapes& shapes) const final;

  /// Throws if the scale does not fit the input.
  Granularity granularity(const Shape& input, const Shape& scale) const;

  std::int64_t axis() const { return axis_; }
  /// 0 unless quantization is blocked.
  std::int64_t block_size() const { return block_size_; }

 private:
  std::int64_t axis_;
  std::int64_t block_size_;
};

class QuantizeLinear : public ScaledOperator {
 public:
  explicit QuantizeLinear(Setup& setup);
  void run(Context& context) const override;

  /// The type to which the operands and the quotient are rounded.
  ElementType precision() const { return precision_; }

 private:
  numerics::CastOptions options_;
  ElementType precision_;
};

class DequantizeLinear : public ScaledOperator {
 public:
  explicit DequantizeLinear(Setup& setup);
  void run(Context& context) const override;
};

class DynamicQuantizeLinear : public Operator {
 public:
  explicit DynamicQuantizeLinear(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;
};

}  // namespace samebit::ops
