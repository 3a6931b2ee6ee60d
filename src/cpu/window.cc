#include "cpu/window.h"

#include <utility>

#include "ops/pool.h"

namespace samebit::cpu {
namespace {

Slide slide_of(const ops::WindowAxis& axis) {
  return {axis.input,    axis.output,    axis.kernel, axis.stride,
          axis.dilation, axis.pad_begin, axis.pad_end};
}

class PoolStep final : public Step {
 public:
  PoolStep(const Kernels& kernels, const Node& node, const ops::Pool& pool,
           WindowOperation operation, Chain tail)
      : kernels_(kernels),
        node_(node),
        pool_(pool),
        operation_(operation),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    bind_window(kernels_, binder, node_, operation_, pool_.window(binder.shape(node_.inputs[0])),
                tail_);
  }

 private:
  const Kernels& kernels_;
  const Node& node_;
  const ops::Pool& pool_;
  WindowOperation operation_;
  Chain tail_;
};

}  // namespace

Images images_of(std::span<const ops::WindowAxis> axes, Index channels) {
  constexpr Slide kSingleRow{1, 1, 1, 1, 1, 0, 0};
  return {nullptr, axes.size() == 1 ? kSingleRow : slide_of(axes[0]), slide_of(axes.back()),
          channels, channels};
}

RowLayout pixel_rows(const Shape& shape) {
  return rows_along(shape, 1, 2);
}

void bind_window(const Kernels& kernels, Binder& binder, const Node& node,
                 WindowOperation operation, std::span<const ops::WindowAxis> axes,
                 const Chain& tail, const float* weights, const float* bias) {
  const Shape& shape = binder.shape(node.inputs[0]);
  const Address input = binder.read(node.inputs[0], pixel_rows(shape).strides);
  const BoundOutput output =
      tail.bind_output(binder, node.outputs[0], pixel_rows(binder.shape(node.outputs[0])), bias);
  const Images sizes = images_of(axes, shape[1]);
  const Index rows = shape[0] * sizes.y.output;
  const double taps_per_row = static_cast<double>(sizes.x.output * shape[1]) *
                              static_cast<double>(sizes.y.kernel) *
                              static_cast<double>(sizes.x.kernel);
  const bool is_depthwise = operation == WindowOperation::kDepthwise;
  binder.emit(is_depthwise ? "depthwise" : "pool",
              is_depthwise ? 2 * taps_per_row * static_cast<double>(rows) : 0,
              [=, &kernels](const Frame& frame) {
                Images images = sizes;
                images.data = frame.at<float>(input);
                const Epilogue epilogue = output.epilogue(frame);
                frame.threads.for_ranges(
                    rows, 0.05 * taps_per_row, [&](Index begin, Index end, int) {
                      kernels.slide_window(operation, images, weights, epilogue, begin, end,
                                           frame.at<float>(output.address));
                    });
              });
  tail.bind_links(binder, output.links);
}

std::optional<Claim> claim_pool(Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* average = claimer.float_operator<ops::AveragePool>(id);
  const ops::Pool* pool = claimer.float_operator<ops::MaxPool>(id);
  WindowOperation operation = WindowOperation::kMaximum;
  if (average != nullptr) {
    pool = average;
    operation = average->counts_padding() ? WindowOperation::kAverageWithPadding
                                          : WindowOperation::kAverage;
  }
  if (pool == nullptr) {
    return std::nullopt;
  }
  const std::size_t spatial_rank =
      node.attributes.find<Ints>("kernel_shape").value_or(Ints()).size();
  if (spatial_rank != 1 && spatial_rank != 2) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step = std::make_unique<PoolStep>(claimer.kernels(), node, *pool, operation,
                                          Chain(claimer, claim.nodes));
  return claim;
}

}  // namespace samebit::cpu
