#include "ops/image/interpolation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "numerics/cast.h"

namespace samebit::ops {
namespace {

/// Further out, a float64 has no fraction, and neighbours could not be told apart.
constexpr double kFurthestCoordinate = 0x1p52;

Shape with_components(const Tensor& tensor) {
  Shape shape = tensor.shape();
  shape.push_back(kComplexTypes.contains(tensor.type()) ? 2 : 1);
  return shape;
}

}  // namespace

TypeSet interpolated_types(Interpolation mode) {
  const TypeSet numbers = kNumberTypes | kComplexTypes;
  return mode == Interpolation::kNearest
             ? numbers | TypeSet{ElementType::kBool, ElementType::kString}
             : numbers;
}

double filter_weight(Interpolation mode, double distance, double cubic_coefficient) {
  const double d = std::abs(distance);
  const double a = cubic_coefficient;
  if (d >= filter_radius(mode)) {
    return 0;
  }
  if (mode == Interpolation::kLinear) {
    return 1 - d;
  }
  // Factored, so that it is exactly 0 at a distance of 1.
  return d <= 1 ? (d - 1) * (((a + 2) * d - 1) * d - 1) : a * (d - 1) * (d - 2) * (d - 2);
}

Tensor as_reals(const Tensor& tensor) {
  if (kIntegerTypes.contains(tensor.type())) {
    return numerics::cast(tensor, ElementType::kFloat64).reshaped(with_components(tensor));
  }
  const bool is_single =
      tensor.type() == ElementType::kFloat32 || tensor.type() == ElementType::kComplex64;
  return Tensor::borrow(is_single ? ElementType::kFloat32 : ElementType::kFloat64,
                        with_components(tensor), tensor.data());
}

Tensor reals_for(Tensor& output) {
  return kIntegerTypes.contains(output.type())
             ? Tensor(ElementType::kFloat64, with_components(output))
             : as_reals(output);
}

std::int64_t Stencil::fold(std::int64_t index, std::int64_t length) const {
  if (index >= 0 && index < length) {
    return index;
  }
  if (outside_ == Outside::kZeros) {
    return -1;
  }
  if (outside_ == Outside::kBorder || length == 1) {
    return index < 0 ? 0 : length - 1;
  }
  const bool repeats_ends = outside_ == Outside::kEdgeMirror;
  const std::int64_t period = 2 * (repeats_ends ? length : length - 1);
  const std::int64_t phase = (index % period + period) % period;
  return phase < length ? phase : period - phase - (repeats_ends ? 1 : 0);
}

[[gnu::flatten]] void Stencil::add_axis(std::int64_t length, double coordinate) {
  taps_.swap(earlier_taps_);
  taps_.clear();
  if (length == 0 || std::isnan(coordinate)) {
    return;
  }
  const double position = std::clamp(coordinate, -kFurthestCoordinate, kFurthestCoordinate);
  std::array<Contribution, 4> along{};
  std::size_t count = 0;
  const auto include = [&](double index, double weight) {
    const std::int64_t place = fold(static_cast<std::int64_t>(index), length);
    if (place >= 0 && weight != 0) {
      along[count++] = {place, weight};
    }
  };
  if (mode_ == Interpolation::kNearest) {
    include(std::nearbyint(position), 1);
  } else {
    const double radius = filter_radius(mode_);
    const double below = std::floor(position);
    for (double step = 1 - radius; step <= radius; ++step) {
      const double index = below + step;
      include(index, filter_weight(mode_, index - position, kUsualCubicCoefficient));
    }
  }
  for (const Contribution& outer : earlier_taps_) {
    for (const Contribution& inner : std::span(along).first(count)) {
      taps_.push_back({outer.place * length + inner.place, outer.weight * inner.weight});
    }
  }
}

}  // namespace samebit::ops
