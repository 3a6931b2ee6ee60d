// Softmax: exponentials that sum to one along an axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ops/operator.h"

namespace samebit::ops {

/// One row, which is not empty. `output` may be `input`. T is float or double.
template <class T>
void softmax_row(std::int64_t length, std::int64_t stride, const T* input, T* output);

class Softmax : public Operator {
 public:
  explicit Softmax(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  /// A row spans the axes from the first of these up to, but without, the second.
  std::pair<std::size_t, std::size_t> row_axes(std::size_t rank) const;

 private:
  /// Before opset 13, a row spans the axis and all later ones.
  bool flattens_;
  std::int64_t axis_;
};

}  // namespace samebit::ops
