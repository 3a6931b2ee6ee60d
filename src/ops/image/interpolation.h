// Reading a tensor between its elements: the filters, and the treatment of element types, that
// Resize, GridSample and DeformConv share. Coordinates and weights are worked out in float64.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/type_set.h"
#include "samebit/tensor.h"

namespace samebit::ops {

enum class Interpolation : std::uint8_t { kNearest, kLinear, kCubic };

inline constexpr float kUsualCubicCoefficient = -0.75F;

/// The element types that can be interpolated in this way.
TypeSet interpolated_types(Interpolation mode);

/// The distance from which a linear or cubic filter is zero.
inline double filter_radius(Interpolation mode) {
  return mode == Interpolation::kCubic ? 2 : 1;
}

/// The weight that a linear or cubic filter gives an element at a signed distance.
double filter_weight(Interpolation mode, double distance, double cubic_coefficient);

/// The tensor as float32 or float64, with a new last axis of 2 for complex numbers or 1 for real
/// ones. Integers are converted to float64; for other types the result shares the tensor's memory.
Tensor as_reals(const Tensor& tensor);

/// A tensor to compute as_reals(output) in: the output's own memory, or new memory for integers.
Tensor reals_for(Tensor& output);

/// An element's index, and its weight in a result.
struct Contribution {
  std::int64_t place;
  double weight;
};

template <class T>
T weighted_sum(std::span<const Contribution> taps, const T* array, std::int64_t stride) {
  T total = 0;
  for (const Contribution& tap : taps) {
    total += static_cast<T>(tap.weight) * array[tap.place * stride];
  }
  return total;
}

/// The elements and weights that interpolate a row-major array at one point, built axis by axis.
class Stencil {
 public:
  /// What lies outside the array. The last two mirror it, at the outer edge or at the centre of
  /// its end elements.
  enum class Outside : std::uint8_t { kZeros, kBorder, kEdgeMirror, kCentreMirror };

  Stencil(Interpolation mode, Outside outside) : mode_(mode), outside_(outside) {}

  /// Starts a new point, in an array of rank zero.
  void restart() { taps_.assign(1, {0, 1}); }
  /// Appends an axis. If it is empty or the coordinate is NaN, no taps remain.
  void add_axis(std::int64_t length, double coordinate);

  /// In the filter's row-major order, without zero weights and the zeros outside.
  const std::vector<Contribution>& taps() const { return taps_; }

  template <class T>
  T apply(const T* array, std::int64_t stride) const {
    return weighted_sum(taps_, array, stride);
  }

 private:
  /// Maps an index that may lie outside the axis to one inside it, or to -1 for a zero.
  std::int64_t fold(std::int64_t index, std::int64_t length) const;

  Interpolation mode_;
  Outside outside_;
  std::vector<Contribution> taps_;
  std::vector<Contribution> earlier_taps_;
};

}  // namespace samebit::ops
