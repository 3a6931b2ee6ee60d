// Layer normalisation, with exactly the bits of the graph that exporters spell it out as.
#pragma once

#include <cstdint>

#include "ops/operator.h"

namespace samebit::ops {

/// Over the n elements of a row, with sums by rule 3, every step rounded and no fma:
///
///   mean = sum(x) / n,  d = x - mean,  variance = sum(d * d) / n,
///   y = (d / sqrt(variance + epsilon)) * scale + bias.
///
/// Scale and bias may have any shape that broadcasts to the input's.
class LayerNormalization : public Operator {
 public:
  explicit LayerNormalization(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  /// A row spans this axis, which may count from the end, and all later ones.
  std::int64_t axis() const { return axis_; }
  float epsilon() const { return epsilon_; }

 private:
  std::int64_t axis_;
  float epsilon_;
};

}  // namespace samebit::ops
