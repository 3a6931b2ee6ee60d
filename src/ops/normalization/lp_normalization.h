// LpNormalization: each element over the norm of its line, or +0 where that norm is 0.
#pragma once

#include <cstdint>

#include "ops/core/operator.h"
#include "ops/reduce/reduce.h"

namespace samebit::ops {

class LpNormalization : public Operator {
 public:
  explicit LpNormalization(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  /// It may count from the end.
  std::int64_t axis() const { return axis_; }
  /// kL1 or kL2.
  Reduction norm() const { return norm_; }

 private:
  std::int64_t axis_;
  Reduction norm_;
};

}  // namespace samebit::ops
