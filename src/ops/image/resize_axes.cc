#include "ops/image/resize_axes.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include "base/job.h"
#include "base/memory.h"
#include "base/stoppable.h"
#include "numerics/cast.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/bent_operands.h"

namespace samebit::ops {
namespace {

constexpr std::size_t kRoi = 1;
constexpr std::size_t kScales = 2;
constexpr std::size_t kSizes = 3;

/// Opset 11 leaves an argument out by making it empty.
bool is_given(const Shapes& shapes, std::size_t input) {
  return shapes.has_input(input) && shapes.input(input).element_count() > 0;
}

void expect_list(std::string_view name, const Shape& shape, std::size_t per_axis,
                 std::size_t axes) {
  if (!is_list_of(static_cast<std::int64_t>(per_axis * axes), shape, name)) {
    fail(ErrorCode::kRunFailed, "'{}' has shape {}, but needs [{}] to resize {} axes", name, shape,
         per_axis * axes, axes);
  }
}

/// Rounds away the error of a float32 scale, so that 10 * 0.7 is 7. Values so large that float32
/// would lose their halves stay as they are.
double at_float_precision(double value) {
  return std::abs(value) < 0x1p23 ? static_cast<float>(value) : value;
}

void set_length(ResizeAxis& axis, double length) {
  if (!(length >= 0 && length < 0x1p56)) {
    fail(ErrorCode::kRunFailed, "axis {} would be resized from {} to {} elements", axis.index,
         axis.input, length);
  }
  axis.output = static_cast<std::int64_t>(length);
}

void apply_crop(const Tensor& roi, std::vector<ResizeAxis>& axes) {
  expect_list("roi", roi.shape(), 2, axes.size());
  const Tensor widened = numerics::cast(roi, ElementType::kFloat64);
  const std::span<const double> bounds = widened.elements<double>();
  for (std::size_t index = 0; index < axes.size(); ++index) {
    axes[index].crop_start = bounds[index];
    axes[index].crop_end = bounds[axes.size() + index];
  }
}

void apply_scales(const Tensor& scales, std::vector<ResizeAxis>& axes) {
  expect_list("scales", scales.shape(), 1, axes.size());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    ResizeAxis& axis = axes[index];
    const float scale = scales.elements<float>()[index];
    if (!std::isfinite(scale) || scale <= 0) {
      fail(ErrorCode::kRunFailed, "'scales' holds {}, but must be positive and finite", scale);
    }
    axis.scale_numerator = scale;
    axis.has_float_scale = true;
    set_length(axis, at_float_precision(static_cast<double>(axis.input) *
                                        (axis.crop_end - axis.crop_start) * scale));
  }
}

double scale_of(const ResizeAxis& axis) {
  return axis.scale_numerator / axis.scale_denominator;
}

bool keeps_length(const ResizeAxis& axis) {
  return axis.output == axis.input;
}

bool is_unchanged(const ResizeAxis& axis) {
  return keeps_length(axis) && axis.scale_numerator == axis.scale_denominator &&
         axis.crop_start == 0 && axis.crop_end == 1;
}

/// Sorts the axes. Shrinking comes first, so no intermediate is larger than both input and output.
/// Within either kind, the last axis, which is slowest to resize, gets the fewest elements.
std::int64_t turn_of(const ResizeAxis& axis, std::size_t rank) {
  return static_cast<std::int64_t>(axis.output < axis.input ? axis.index : 2 * rank - axis.index);
}

}  // namespace

ResizeGeometry::ResizeGeometry(Setup& setup, bool is_upsample) {
  if (is_upsample) {
    read_upsample(setup);
  } else {
    read_resize(setup);
  }
}

void ResizeGeometry::read_upsample(Setup& setup) {
  if (setup.choice<int>("mode", {"nearest", "linear", "bilinear"}) > 0) {
    mode_ = Interpolation::kLinear;
  }
  setup.expect_inputs(setup.opset() < 9 ? 1 : 2);
  if (setup.opset() < 7) {
    fixed_scales_ = {1, 1, setup.required<float>("height_scale"),
                     setup.required<float>("width_scale")};
  } else if (setup.opset() < 9) {
    fixed_scales_ = setup.required<std::vector<float>>("scales");
  }
  setup.shape_argument(scales_input_, {ElementType::kFloat32});
}

void ResizeGeometry::read_resize(Setup& setup) {
  mode_ = setup.choice<Interpolation>("mode", {"nearest", "linear", "cubic"});
  transformation_ = setup.choice<Transformation>(
      "coordinate_transformation_mode",
      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
       "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  rounding_ = setup.choice<Rounding>("nearest_mode",
                                     {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  aspect_ =
      setup.choice<Aspect>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  antialiases_ = setup.flag("antialias");
  excludes_outside_ = setup.flag("exclude_outside");
  cubic_coefficient_ = setup.real("cubic_coeff_a", kUsualCubicCoefficient);
  listed_axes_ = setup.integers("axes");
  scales_input_ = kScales;
  setup.expect_inputs(1, 4);
  setup.optional_input(kRoi, kFloatTypes);
  if (transformation_ == Transformation::kCrop) {
    setup.shape_argument(kRoi, kFloatTypes);
  }
  setup.shape_argument(kScales, {ElementType::kFloat32});
  setup.shape_argument(kSizes, {ElementType::kInt64});
}

void ResizeGeometry::apply_sizes(const Tensor& sizes, std::vector<ResizeAxis>& axes) const {
  expect_list("sizes", sizes.shape(), 1, axes.size());
  const Shape lengths = length_list(sizes, "sizes");
  for (std::size_t index = 0; index < axes.size(); ++index) {
    ResizeAxis& axis = axes[index];
    axis.output = lengths[index];
    axis.scale_numerator = static_cast<double>(axis.output);
    axis.scale_denominator = static_cast<double>(axis.input);
  }
  if (aspect_ == Aspect::kStretch) {
    return;
  }
  // An empty axis has no ratio, and stays empty.
  std::erase_if(axes, [](const ResizeAxis& axis) { return axis.input == 0; });
  if (axes.empty()) {
    return;
  }
  const ResizeAxis chosen = aspect_ == Aspect::kNotLarger ? std::ranges::min(axes, {}, scale_of)
                                                          : std::ranges::max(axes, {}, scale_of);
  for (ResizeAxis& axis : axes) {
    axis.scale_numerator = chosen.scale_numerator;
    axis.scale_denominator = chosen.scale_denominator;
    set_length(axis, std::floor(static_cast<double>(axis.input) * axis.scale_numerator /
                                    axis.scale_denominator +
                                0.5));
  }
}

std::vector<ResizeAxis> ResizeGeometry::axes(const Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const std::size_t rank = input.rank();
  mark_axes(listed_axes_, rank);
  std::vector<ResizeAxis> result(listed_axes_.empty() ? rank : listed_axes_.size());
  for (std::size_t place = 0; place < result.size(); ++place) {
    const std::size_t index =
        listed_axes_.empty() ? place : resolve_axis(listed_axes_[place], rank);
    result[place] = {index, input[index], input[index], 1, 1, false};
  }
  if (transformation_ == Transformation::kCrop && is_given(shapes, kRoi)) {
    apply_crop(shapes.argument(kRoi), result);
  }
  const bool has_scales = !fixed_scales_.empty() || is_given(shapes, scales_input_);
  if (has_scales == is_given(shapes, kSizes) && rank > 0) {
    fail(ErrorCode::kRunFailed, "it needs either 'scales' or 'sizes', but has {}",
         has_scales ? "both" : "neither");
  }
  if (!fixed_scales_.empty()) {
    apply_scales(Tensor::of({std::ssize(fixed_scales_)}, fixed_scales_), result);
  } else if (has_scales) {
    apply_scales(shapes.argument(scales_input_), result);
  } else if (is_given(shapes, kSizes)) {
    apply_sizes(shapes.argument(kSizes), result);
  }
  // In these modes, PyTorch copies an image whose size stays the same, whatever the scales.
  const bool may_copy =
      (mode_ == Interpolation::kLinear || (mode_ == Interpolation::kNearest && rank == 4)) &&
      (transformation_ == Transformation::kHalfPixel ||
       transformation_ == Transformation::kPytorchHalfPixel ||
       transformation_ == Transformation::kAsymmetric);
  if (has_scales && may_copy && std::ranges::all_of(result, keeps_length)) {
    return {};
  }
  std::erase_if(result, is_unchanged);
  for (const ResizeAxis& axis : result) {
    if (axis.input == 0 && axis.output > 0) {
      fail(ErrorCode::kRunFailed, "axis {} is empty, and cannot be resized to {} elements",
           axis.index, axis.output);
    }
  }
  std::ranges::sort(result, {}, [rank](const ResizeAxis& axis) { return turn_of(axis, rank); });
  return result;
}

double ResizeGeometry::coordinate(const ResizeAxis& axis, std::int64_t output) const {
  const auto unscaled = [&](double length) {
    const double quotient = length * axis.scale_denominator / axis.scale_numerator;
    return axis.has_float_scale && mode_ == Interpolation::kNearest ? at_float_precision(quotient)
                                                                    : quotient;
  };
  const auto x = static_cast<double>(output);
  const auto last = static_cast<double>(axis.input - 1);
  switch (transformation_) {
    case Transformation::kHalfPixel:
      return unscaled(x + 0.5) - 0.5;
    case Transformation::kHalfPixelSymmetric:
      return unscaled(x - static_cast<double>(axis.output - 1) / 2) + last / 2;
    case Transformation::kPytorchHalfPixel:
      return axis.output > 1 ? unscaled(x + 0.5) - 0.5 : 0;
    case Transformation::kAlignCorners:
      return axis.output > 1 ? x * last / static_cast<double>(axis.output - 1) : 0;
    case Transformation::kAsymmetric:
      return unscaled(x);
    case Transformation::kTfHalfPixel:
      return unscaled(x + 0.5);
    case Transformation::kCrop:
      break;
  }
  if (axis.output == 1) {
    return (axis.crop_start + axis.crop_end) * last / 2;
  }
  // A weighted mean of the two ends, so that rounding cannot push the last output outside.
  const auto steps = static_cast<double>(axis.output - 1);
  return (axis.crop_start * (steps - x) + axis.crop_end * x) * last / steps;
}

std::int64_t ResizeGeometry::nearest(const ResizeAxis& axis, double position) const {
  const double below = std::floor(position);
  const double fraction = position - below;
  bool goes_up = false;
  switch (rounding_) {
    case Rounding::kHalfDown:
      goes_up = fraction > 0.5;
      break;
    case Rounding::kHalfUp:
      goes_up = fraction >= 0.5;
      break;
    case Rounding::kFloor:
      break;
    case Rounding::kCeil:
      goes_up = fraction > 0;
      break;
    case Rounding::kByDirection:
      goes_up = fraction > 0 && scale_of(axis) < 1;
      break;
  }
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(below) + (goes_up ? 1 : 0), 0,
                                  axis.input - 1);
}

void ResizeGeometry::append_filter(const ResizeAxis& axis, double position,
                                   std::vector<Contribution>& taps) const {
  // Only a crop far beyond the input can reach the lower bound, which keeps the filter finite.
  const double squeeze =
      antialiases_ ? std::clamp(scale_of(axis), 0.5 / static_cast<double>(axis.input), 1.0) : 1;
  const double radius = filter_radius(mode_) / squeeze;
  const std::size_t first_tap = taps.size();
  const auto last = static_cast<std::int64_t>(std::floor(position + radius));
  if (first_tap == 0) {
    // Reserves once, because a run cannot be stopped while a long vector reallocates.
    const double each = std::min(2 * radius + 1, static_cast<double>(axis.input));
    taps.reserve(
        static_cast<std::size_t>(std::min(each * static_cast<double>(axis.output), 0x1p26)));
  }
  double total = 0;
  StopMeter meter;
  for (auto index = static_cast<std::int64_t>(std::ceil(position - radius)); index <= last;
       ++index) {
    meter.add(1);
    const double weight =
        filter_weight(mode_, (static_cast<double>(index) - position) * squeeze, cubic_coefficient_);
    const std::int64_t place = std::clamp<std::int64_t>(index, 0, axis.input - 1);
    if (weight == 0 || (excludes_outside_ && place != index)) {
      continue;
    }
    if (taps.size() == first_tap || taps.back().place != place) {
      taps.push_back({place, 0});
    }
    taps.back().weight += weight;
    total += weight;
  }
  for (Contribution& tap : stoppable(std::span(taps).subspan(first_tap))) {
    tap.weight /= total;
  }
}

ResizeTable ResizeGeometry::table(const ResizeAxis& axis) const {
  constexpr double kBytesPerOutput = sizeof(std::size_t) + 4 * sizeof(Contribution);
  expect_memory(kBytesPerOutput * static_cast<double>(axis.output));
  ResizeTable result{.starts = {0}};
  for (std::int64_t output = 0; output < axis.output; ++output) {
    check_stop();
    double position = coordinate(axis, output);
    const bool is_inside = position >= 0 && position <= static_cast<double>(axis.input - 1);
    if (transformation_ == Transformation::kCrop && !is_inside) {
      result.outside.push_back(output);
      position = 0;
    } else if (mode_ != Interpolation::kNearest) {
      append_filter(axis, position, result.taps);
    }
    if (result.taps.size() == result.starts.back()) {
      result.taps.push_back({nearest(axis, position), 1});
    }
    result.starts.push_back(result.taps.size());
  }
  return result;
}

}  // namespace samebit::ops
