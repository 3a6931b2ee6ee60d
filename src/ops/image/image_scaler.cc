// ImageScaler, an experimental operator that ONNX has dropped: x * scale + bias[channel].

#include <vector>

#include "ops/core/arguments.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/normalization/standardise.h"

namespace samebit::ops {
namespace {

class ImageScaler : public Operator {
 public:
  explicit ImageScaler(Setup& setup)
      : scale_(setup.real("scale", 1)),
        biases_(setup.find<std::vector<float>>("bias").value_or(std::vector<float>())) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, kNarrowFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    expect_rank(input, 4, "the input");
    if (!biases_.empty() && std::ssize(biases_) != input[1]) {
      fail(ErrorCode::kRunFailed,
           "attribute 'bias' has {} numbers, but the input {} has {} channels", biases_.size(),
           input, input[1]);
    }
    shapes.set_output(0, input);
  }

  void run(Context& context) const override {
    const Tensor biases = Tensor::of({std::ssize(biases_), 1, 1}, biases_);
    copy_tensor(context.input(0), context.output(0), context.threads());
    scale_and_shift(context.output(0), Tensor::of<float>({}, {scale_}),
                    biases_.empty() ? nullptr : &biases, context.threads());
  }

  Expression program(const KnownInputs& /*inputs*/) const override {
    const Expression scaled = Expression::input(0) * scale_;
    return biases_.empty() ? scaled : scaled + Expression::by_channel(biases_);
  }

 private:
  float scale_;
  std::vector<float> biases_;
};

}  // namespace

void register_image_scaler(Registry& registry) {
  registry.add<ImageScaler>("ImageScaler");
}

}  // namespace samebit::ops
