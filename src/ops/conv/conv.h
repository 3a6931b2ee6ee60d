// Convolution of any spatial rank. An output is one dot product by rule 2, whose terms go by kernel
// position and then by input channel, with padded taps as 0 * weight. A bias is added last.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/core/operator.h"
#include "ops/core/window.h"

namespace samebit::ops {

inline constexpr std::array<std::string_view, 6> kConvAttributes = {
    "auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"};

/// The base of Conv and ConvInteger: their attributes, and the shape rule for the first two inputs.
class Convolution : public Operator {
 public:
  void infer(Shapes& shapes) const override;

  std::int64_t groups() const { return groups_; }
  std::vector<WindowAxis> window(const Shape& input, const Shape& weights) const;

 protected:
  explicit Convolution(Setup& setup);

  /// Whether all strides and dilations are 1.
  bool has_unit_steps() const { return window_.has_unit_steps(); }

 private:
  Window window_;
  std::int64_t groups_;
};

/// The tail of Conv and of ConvTranspose, whose third input is a bias for each filter.
inline Expression conv_tail(const KnownInputs& inputs) {
  return inputs.has(2) ? Expression::result() + Expression::by_channel(2) : Expression();
}

class Conv : public Convolution {
 public:
  explicit Conv(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;
  Expression tail(const KnownInputs& inputs) const override { return conv_tail(inputs); }

  /// Whether a node with these weights is defined by ops/conv/winograd.h instead.
  bool uses_winograd(const Tensor& weights) const;
  /// Whether uses_winograd() holds for some float32 weights of this shape.
  bool may_use_winograd(const Shape& weights) const;
};

/// The convolution of its operands less their zero points, so padding counts as the zero point.
class ConvInteger : public Convolution {
 public:
  static constexpr std::size_t kInputZeroPoint = 2;
  static constexpr std::size_t kWeightZeroPoint = 3;

  explicit ConvInteger(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;
};

void expect_conv_bias(const Shape& bias, const Shape& weights);

/// A shape under which a scale or a zero point broadcasts to the weights. Throws unless it holds
/// one number, or one for each filter.
Shape per_filter_shape(const Shape& given, const Shape& weights, std::string_view name);

}  // namespace samebit::ops
