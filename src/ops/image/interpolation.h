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

/// Numbers as float32 or float64, with one more axis for the parts of each: two if it is complex,
/// and otherwise one. Unless they are integers, the result borrows the tensor's elements.
Tensor as_reals(const Tensor& tensor);

/// Where to compute the as_reals() of `output`: its own elements, or new ones if it holds integers.
Tensor reals_for(Tensor& output);

/// An element, and its share in a result.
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

/// The elements that make the value at one point of a row-major array.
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
  /// The index that stands for one which may lie outside, or -1 for a zero.
  std::int64_t fold(std::int64_t index, std::int64_t length) const;

  Interpolation mode_;
  Outside outside_;
  std::vector<Contribution> taps_;
  std::vector<Contribution> earlier_taps_;
};

}  // namespace samebit::ops
