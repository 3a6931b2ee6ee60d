#include "ops/core/operator.h"

namespace samebit::ops {

void ViewOperator::run(Context& context) const {
  const Tensor& input = context.input(0);
  const Strides strides = row_major_strides(input.shape());
  for (std::size_t index = 0; index < context.output_count(); ++index) {
    if (!context.has_output(index) || context.output(index).size() == 0) {
      continue;
    }
    Tensor& output = context.output(index);
    const View picked = view(context.shapes(), index, strides).value();
    copy_strided(input.type(), output.shape(), advance(input.data(), input.type(), picked.offset),
                 picked.strides, output.data(), row_major_strides(output.shape()),
                 context.threads());
  }
}

std::optional<View> ReshapingOperator::view(const Shapes& shapes, std::size_t output,
                                            const Strides& strides) const {
  std::optional<Strides> reshaped =
      reshape_strides(shapes.input(0), strides, shapes.output(output));
  if (!reshaped) {
    return std::nullopt;
  }
  return View{0, std::move(*reshaped)};
}

}  // namespace samebit::ops
