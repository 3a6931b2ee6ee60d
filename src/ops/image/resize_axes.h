// The geometry of Resize and Upsample: how long each axis becomes, and which input elements make
// each of its outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/core/context.h"
#include "ops/core/setup.h"
#include "ops/image/interpolation.h"

namespace samebit::ops {

/// An axis that changes. Its scale is kept as a fraction, so that ties are exact with `sizes`.
struct ResizeAxis {
  std::size_t index;
  std::int64_t input;
  std::int64_t output;
  double scale_numerator;
  double scale_denominator;
  /// The scale comes from `scales`, and so is only as precise as float32.
  bool has_float_scale;
  double crop_start = 0;
  double crop_end = 1;
};

/// Output `o` is made of taps[starts[o]] up to, but without, taps[starts[o + 1]]: at least one,
/// and exactly one for the nearest element.
struct ResizeTable {
  std::vector<Contribution> taps;
  std::vector<std::size_t> starts;
  /// The outputs that take the extrapolation value instead.
  std::vector<std::int64_t> outside;
};

class ResizeGeometry {
 public:
  /// `is_upsample` selects the attributes and inputs of Upsample, which Resize has at opset 10.
  ResizeGeometry(Setup& setup, bool is_upsample);

  Interpolation mode() const { return mode_; }
  /// Whether the mode is tf_crop_and_resize, in which alone an output can lie outside the input.
  bool crops() const { return transformation_ == Transformation::kCrop; }

  /// The axes that change, in the order of resizing. Throws if the arguments do not fit the input.
  std::vector<ResizeAxis> axes(const Shapes& shapes) const;

  /// For an axis whose input is not empty.
  ResizeTable table(const ResizeAxis& axis) const;

 private:
  enum class Transformation : std::uint8_t {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixel,
    kCrop,
  };
  enum class Rounding : std::uint8_t { kHalfDown, kHalfUp, kFloor, kCeil, kByDirection };
  enum class Aspect : std::uint8_t { kStretch, kNotLarger, kNotSmaller };

  void read_upsample(Setup& setup);
  void read_resize(Setup& setup);
  void apply_sizes(const Tensor& sizes, std::vector<ResizeAxis>& axes) const;
  double coordinate(const ResizeAxis& axis, std::int64_t output) const;
  std::int64_t nearest(const ResizeAxis& axis, double position) const;
  void append_filter(const ResizeAxis& axis, double position,
                     std::vector<Contribution>& taps) const;

  Interpolation mode_ = Interpolation::kNearest;
  Transformation transformation_ = Transformation::kAsymmetric;
  Rounding rounding_ = Rounding::kByDirection;
  Aspect aspect_ = Aspect::kStretch;
  bool antialiases_ = false;
  bool excludes_outside_ = false;
  float cubic_coefficient_ = kUsualCubicCoefficient;
  Ints listed_axes_;
  std::size_t scales_input_ = 1;
  /// Before opset 9, the scales are attributes.
  std::vector<float> fixed_scales_;
};

}  // namespace samebit::ops
