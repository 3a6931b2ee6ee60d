// MaxPool and AveragePool with one or two spatial axes.

#include "ops/conv/pool.h"

#include "cpu/conv/kernels.h"
#include "cpu/conv/window.h"
#include "cpu/step.h"

namespace samebit::cpu {
namespace {

class PoolStep final : public StepWithTail<ops::Pool> {
 public:
  using StepWithTail::StepWithTail;

  void bind(Binder& binder) const override {
    const Shape shape = binder.shape(node_.inputs[0]);
    const Images sizes = images_of(op_.window(shape), shape[1]);
    const RowLayout rows = pixel_rows(binder.shape(node_.outputs[0]));
    const Address input = binder.read(node_.inputs[0], pixel_rows(shape).strides);
    const FusedOutput output = tail_.bind_fused_output(binder, node_.outputs[0], rows);
    const Pooling operation = pooling();
    binder.emit("pool", 0, [=, this, pixels = rows.rows](const Frame& frame) {
      Images images = sizes;
      images.data = frame.at<float>(input);
      const Epilogue epilogue = output.epilogue(frame);
      for_pixels(kernels_, frame, output, pixels, images.channels,
                 images.y.kernel * images.x.kernel, [&](Index first, Index count) {
                   kernels_.image->pool(operation, images, epilogue, first, count,
                                        frame.at<float>(output.address));
                 });
    });
    tail_.bind_rest(binder, output.applied_instructions);
  }

 private:
  Pooling pooling() const {
    if (const auto* average = graph_.operator_as<ops::AveragePool>(id_)) {
      return average->counts_padding() ? Pooling::kAverageWithPadding : Pooling::kAverage;
    }
    return Pooling::kMaximum;
  }
};

}  // namespace

std::optional<Claim> claim_pool(Claimer& claimer, const Kernels& kernels, NodeId id) {
  if (claimer.float_operator<ops::MaxPool>(id) == nullptr &&
      claimer.float_operator<ops::AveragePool>(id) == nullptr) {
    return std::nullopt;
  }
  // The kernel cannot stop within a window, and the definition can.
  constexpr Index kMostTaps = 1 << 20;
  const Ints window = claimer.node(id).attributes.find<Ints>("kernel_shape").value_or(Ints());
  if ((window.size() != 1 && window.size() != 2) ||
      window[0] * (window.size() == 2 ? window[1] : 1) > kMostTaps) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step = std::make_unique<PoolStep>(claimer, kernels, claim.nodes);
  return claim;
}

}  // namespace samebit::cpu
