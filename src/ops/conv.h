// Convolution of any spatial rank. An output is one dot product by rule 2, whose terms go by kernel
// position and then by input channel, with padded taps as 0 * weight. A bias is added last.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/operator.h"
#include "ops/window.h"

namespace samebit::ops {

class Conv : public Operator {
 public:
  explicit Conv(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  std::int64_t groups() const { return groups_; }
  std::vector<WindowAxis> window(const Shape& input, const Shape& weights) const;

 private:
  Window window_;
  std::int64_t groups_;
};

}  // namespace samebit::ops
