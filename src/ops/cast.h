// Cast: the same values in another element type. Lowering turns CastLike into this form too.
#pragma once

#include "numerics/cast.h"
#include "ops/operator.h"
#include "ops/upgrade.h"

namespace samebit::ops {

class Cast : public Operator {
 public:
  explicit Cast(Setup& setup);
  /// Before opset 6, `to` is the name of a type rather than its number.
  static void upgrade(Upgrade& upgrade);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

 private:
  numerics::CastOptions options_;
};

/// Reads the attribute `saturate`, with the meaning that it has at the node's opset.
numerics::CastOptions saturation_options(Setup& setup);

}  // namespace samebit::ops
