// Cast: the same values in another element type. Lowering turns CastLike into this form too.
#pragma once

#include "numerics/cast.h"
#include "ops/core/operator.h"
#include "ops/core/upgrade.h"

namespace samebit::ops {

class Cast : public Operator {
 public:
  explicit Cast(Setup& setup);
  /// Before opset 6, `to` is the name of a type rather than its number.
  static void upgrade(Upgrade& upgrade);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;
  Expression program(const KnownInputs& inputs) const override;

  /// What can stand in for a Cast that changes nothing, as one from a half type to float32 does
  /// once it is lowered. Null for any other.
  const ViewOperator* as_view() const;

 private:
  numerics::CastOptions options_;
  bool changes_nothing_ = false;
};

/// Reads the attribute `saturate`, with the meaning that it has at the node's opset.
numerics::CastOptions saturation_options(Setup& setup);

}  // namespace samebit::ops
