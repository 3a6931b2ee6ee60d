// MaxPool and AveragePool with one or two spatial axes.

#include "ops/conv/pool.h"

#include <utility>

#include "cpu/conv/kernels.h"
#include "cpu/conv/window.h"
#include "cpu/fusions.h"

namespace samebit::cpu {
namespace {

class PoolStep final : public Step {
 public:
  PoolStep(const Kernels& kernels, const Node& node, const ops::Pool& pool, Pooling operation,
           Chain tail)
      : kernels_(kernels),
        node_(node),
        pool_(pool),
        operation_(operation),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape shape = binder.shape(node_.inputs[0]);
    const Images sizes = images_of(pool_.window(shape), shape[1]);
    const RowLayout rows = pixel_rows(binder.shape(node_.outputs[0]));
    const Address input = binder.read(node_.inputs[0], pixel_rows(shape).strides);
    const FusedOutput output = tail_.bind_fused_output(binder, node_.outputs[0], rows);
    binder.emit("pool", 0, [=, this, pixels = rows.rows](const Frame& frame) {
      Images images = sizes;
      images.data = frame.at<float>(input);
      const Epilogue epilogue = output.epilogue(frame);
      for_pixels(kernels_, frame, output, pixels, images.channels,
                 images.y.kernel * images.x.kernel, [&](Index first, Index count) {
                   kernels_.image->pool(operation_, images, epilogue, first, count,
                                        frame.at<float>(output.address));
                 });
    });
    tail_.bind_rest(binder, output.length);
  }

 private:
  const Kernels& kernels_;
  const Node& node_;
  const ops::Pool& pool_;
  Pooling operation_;
  Chain tail_;
};

}  // namespace

std::optional<Claim> claim_pool(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* average = claimer.float_operator<ops::AveragePool>(id);
  const ops::Pool* pool = claimer.float_operator<ops::MaxPool>(id);
  Pooling operation = Pooling::kMaximum;
  if (average != nullptr) {
    pool = average;
    operation = average->counts_padding() ? Pooling::kAverageWithPadding : Pooling::kAverage;
  }
  if (pool == nullptr) {
    return std::nullopt;
  }
  // The kernel cannot stop within a window, and the definition can.
  constexpr Index kMostTaps = 1 << 20;
  const Ints window = node.attributes.find<Ints>("kernel_shape").value_or(Ints());
  if ((window.size() != 1 && window.size() != 2) ||
      window[0] * (window.size() == 2 ? window[1] : 1) > kMostTaps) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step = std::make_unique<PoolStep>(kernels, node, *pool, operation,
                                          Chain(claimer, kernels, claim.nodes));
  return claim;
}

}  // namespace samebit::cpu
