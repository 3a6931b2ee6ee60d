// ConvTranspose. An output starts at +0 and adds, by ascending kernel position, one dot product
// over the channels for each input pixel that reaches it. A bias is added last.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/conv/conv.h"
#include "ops/core/operator.h"
#include "ops/core/window.h"

namespace samebit::ops {

class ConvTranspose : public Operator {
 public:
  explicit ConvTranspose(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;
  Expression tail(const KnownInputs& inputs) const override { return conv_tail(inputs); }

  std::int64_t groups() const { return groups_; }
  /// As Window::transposed_axes.
  std::vector<WindowAxis> window(const Shape& input, const Shape& weights) const;

 private:
  template <class T>
  void convolve(Context& context) const;

  Window window_;
  std::int64_t groups_;
  Ints output_padding_;
  Ints output_shape_;
};

}  // namespace samebit::ops
