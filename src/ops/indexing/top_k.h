// TopK: the k largest or smallest elements along an axis, and their indices. The results are always
// sorted, ties go to the lowest index, and NaN counts as the largest number.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/operator.h"
#include "ops/core/upgrade.h"

namespace samebit::ops {

class TopK : public Operator {
 public:
  static void upgrade(Upgrade& changes);

  explicit TopK(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  std::size_t axis_of(const Shape& input) const;
  bool wants_largest() const { return wants_largest_; }

 private:
  std::int64_t axis_;
  bool wants_largest_;
};

}  // namespace samebit::ops
