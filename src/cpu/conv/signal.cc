// The first convolution of an audio model: one channel in, many out. The weights are the left-hand
// matrix, with a row for each filter, and the signal's windows the right-hand one. So the result is
// row-major, where the usual method would spend most of its time transposing from channels-last.

#include <algorithm>
#include <utility>

#include "cpu/conv/conv.h"
#include "cpu/fusions.h"
#include "cpu/product/product.h"
#include "ops/conv/conv.h"

namespace samebit::cpu {
namespace {

/// Longer windows make the product outweigh a transposition. Their signals are often short, too.
constexpr Index kMostSignalTaps = 32;
constexpr Index kFewestSignalFilters = 16;

class SignalConvStep final : public Step {
 public:
  SignalConvStep(const Kernels& kernels, const Node& node, const ops::Conv& conv, Chain tail)
      : kernels_(kernels), node_(node), conv_(conv), tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape shape = binder.shape(node_.inputs[0]);
    const Shape weight_shape = binder.shape(node_.inputs[1]);
    const ops::WindowAxis axis = conv_.window(shape, weight_shape)[0];
    const Product sizes{.rows = weight_shape[0], .columns = axis.output, .depth = axis.kernel};
    const Address input = binder.read_row_major(node_.inputs[0]);
    const Address weights = binder.read_row_major(node_.inputs[1]);
    const Address windows =
        binder.scratch(packed_size(kernels_, sizes.depth, sizes.columns) * sizeof(Word));
    const FusedOutput output = tail_.bind_fused_output(
        binder, node_.outputs[0], rows_along(binder.shape(node_.outputs[0]), 2, 3));
    const Index batch = shape[0];
    binder.emit(
        "signal conv", sizes.flops() * static_cast<double>(batch), [=, this](const Frame& frame) {
          Product product = sizes;
          product.packed_b = frame.at<Word>(windows);
          product.c_stride = sizes.columns;
          product.epilogue = output.epilogue(frame);
          for (Index signal = 0; signal < batch; ++signal) {
            pack_floats(kernels_, frame.at<float>(input) + signal * axis.input, axis.dilation,
                        axis.stride, sizes.depth, sizes.columns, frame.at<Word>(windows));
            product.first_row = signal * sizes.rows;
            product.c = frame.at<float>(output.address) + product.first_row * sizes.columns;
            multiply(kernels_, product, LeftRows{frame.at<float>(weights), sizes.depth},
                     &frame.threads,
                     [&](const Region& region) { output.complete(kernels_, frame, region); });
          }
        });
    tail_.bind_rest(binder, output.length);
  }

 private:
  const Kernels& kernels_;
  const Node& node_;
  const ops::Conv& conv_;
  Chain tail_;
};

bool has_no_padding(const Node& node) {
  const std::string automatic = node.attributes.find<std::string>("auto_pad").value_or("");
  return !automatic.starts_with("SAME") &&
         std::ranges::all_of(node.attributes.find<Ints>("pads").value_or(Ints()),
                             [](Index pad) { return pad == 0; });
}

}  // namespace

std::optional<Claim> claim_signal_conv(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* conv = claimer.float_operator<ops::Conv>(id);
  const Tensor* weights = conv == nullptr ? nullptr : claimer.index().outline(node.inputs[1]);
  if (weights == nullptr || weights->rank() != 3 || conv->groups() != 1 || !has_no_padding(node)) {
    return std::nullopt;
  }
  const Shape& shape = weights->shape();
  if (shape[0] < kFewestSignalFilters || shape[1] != 1 || shape[2] == 0 ||
      shape[2] > kMostSignalTaps) {
    return std::nullopt;
  }
  Claim claim{{id}};
  Chain tail(claimer, kernels, claim.nodes);
  // Another convolution would want the result channels-last.
  const auto is_conv = [&](NodeId reader) { return claimer.is(reader, "Conv"); };
  if (std::ranges::any_of(claimer.index().readers(claimer.node(claim.nodes.back()).outputs[0]),
                          is_conv)) {
    return std::nullopt;
  }
  claim.step = std::make_unique<SignalConvStep>(kernels, node, *conv, std::move(tail));
  return claim;
}

}  // namespace samebit::cpu
