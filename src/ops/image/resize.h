// Resize and Upsample. They resize one axis at a time, from a table that lists the input elements
// and weights of each output along that axis. resize_axes.h makes the tables.
#pragma once

#include <cstdint>
#include <span>

#include "ops/core/axes.h"
#include "ops/core/operator.h"
#include "ops/image/resize_axes.h"

namespace samebit::ops {

/// Resizes one axis. An element's bits do not depend on the other axes, nor on their order.
class Resampler {
 public:
  Resampler(const ResizeGeometry& geometry, const ResizeAxis& axis);

  /// `split` describes the source. Unless the nearest element is picked, its type is a float,
  /// or else int8, uint8 or int32 with a target of float64.
  void apply(ElementType type, const AxisSplit& split, const void* source, void* target,
             ThreadTeam& threads) const;

  /// Whether it gives each element of the last axis twice, which apply_and_double() can do too.
  bool doubles_last_axis(ElementType type, const AxisSplit& split) const;
  /// As apply() for the nearest mode, and then a resampler that doubles_last_axis(), in one pass.
  void apply_and_double(const AxisSplit& split, const void* source, void* target,
                        ThreadTeam& threads) const;

  std::span<const std::int64_t> outside() const { return table_.outside; }

 private:
  bool blends_;
  std::int64_t outputs_;
  ResizeTable table_;
  /// Whether it just gives each element twice.
  bool doubles_;
};

class Resize : public Operator {
 public:
  Resize(Setup& setup, bool is_upsample);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  const ResizeGeometry& geometry() const { return geometry_; }

 private:
  void extrapolate(std::size_t axis, std::span<const std::int64_t> places, Tensor& output) const;

  ResizeGeometry geometry_;
  float extrapolation_;
};

}  // namespace samebit::ops
