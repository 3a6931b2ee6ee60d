// Einsum. Operands are contracted in pairs from the left, and each element of a pair's result is
// one dot product by rule 2, so that a plain matrix product has MatMul's bits.
#pragma once

#include "ops/core/operator.h"
#include "ops/linear/einsum_equation.h"

namespace samebit::ops {

class Einsum : public Operator {
 public:
  explicit Einsum(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  const einsum::Equation& equation() const { return equation_; }

 private:
  einsum::Equation equation_;
};

}  // namespace samebit::ops
