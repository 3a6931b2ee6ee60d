// Softmax: exponentials that sum to one along an axis.
#pragma once

#include <cstdint>

#include "ops/axes.h"
#include "ops/operator.h"

namespace samebit::ops {

class Softmax : public Operator {
 public:
  explicit Softmax(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  /// The input as rows of `length` elements that lie `inner` apart.
  AxisSplit rows(const Shape& shape) const;

 private:
  /// Before opset 13, a row spans the axis and all later ones.
  bool flattens_;
  std::int64_t axis_;
};

}  // namespace samebit::ops
