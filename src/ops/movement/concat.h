// Concat: tensors of any one element type, joined along an axis. The shape rule and the copying are
// those of ops/core/slices.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/operator.h"

namespace samebit::ops {

class Concat : public Operator {
 public:
  explicit Concat(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  std::size_t axis_of(const Shape& shape) const;

 private:
  std::int64_t axis_;
};

}  // namespace samebit::ops
