// CausalConvWithState, with channels along the lanes. Models transpose their tokens to put channels
// first for it, and back afterwards. Asking for channels last undoes both, so neither moves data.

#include "ops/attention/causal_convolution.h"

#include <algorithm>

#include "base/memory.h"
#include "cpu/recurrent/kernels.h"
#include "cpu/step.h"
#include "numerics/order.h"

namespace samebit::cpu {
namespace {

using ops::CausalFilter;

/// A few rows of so many channels, and their weights, stay in the L1 cache.
constexpr Index kChannelsAtOnce = 512;

class CausalConvolutionStep final : public NodeStep<CausalFilter> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const ValueId input_value = node_.inputs[CausalFilter::kInput];
    const ValueId present_value = node_.outputs[CausalFilter::kPresentState];
    const Shape shape = binder.shape(input_value);
    const Shape state = binder.shape(present_value);
    const Shape filters = binder.shape(node_.inputs[CausalFilter::kWeight]);
    const Index channels = filters[0];
    const Index taps = filters[2];
    if (shape.element_count() == 0 || taps == 1 || taps > numerics::kDotBlock) {
      bind_definition(graph_, id_, std::vector{shape, state}, binder);
      return;
    }
    const bool is_last = op_.layout().has_channels_last;
    const auto strides_of = [&](const Shape& any) {
      return is_last ? row_major_strides(any) : channels_last_strides(any);
    };
    const Index tokens = shape[is_last ? 1 : 2];
    const Index kept = state[is_last ? 1 : 2];
    const ValueId bias_value = node_.input(op_.layout().bias);
    const ValueId past_value = node_.input(op_.layout().bias + 1);
    const Address input = binder.read(input_value, strides_of(shape));
    const Address weights = binder.read(node_.inputs[CausalFilter::kWeight], {1, 1, channels});
    const Address bias = bias_value == kNoValue ? Address() : binder.read_row_major(bias_value);
    const Address past =
        past_value == kNoValue ? Address() : binder.read(past_value, strides_of(state));
    const Address result = binder.write(node_.outputs[CausalFilter::kResult], strides_of(shape));
    const Address present = binder.write(present_value, strides_of(state));

    // An item is some channels of one row: a token's result, or after those a row of the state.
    const Index rows = tokens + kept;
    const Index pieces = divide_rounding_up(channels, kChannelsAtOnce);
    const auto compute = [=, this](const Frame& frame, Index item) {
      const Index row = item % rows;
      const Index channel = item / rows % pieces * kChannelsAtOnce;
      const Index sequence = item / rows / pieces;
      const Index count = std::min(kChannelsAtOnce, channels - channel);
      const Index first_token = sequence * tokens * channels + channel;
      const Index state_end = (sequence + 1) * kept * channels + channel;
      const float* own_input = frame.at<float>(input) + first_token;
      const float* past_end = frame.at<float>(advanced(past, state_end));
      if (row < tokens) {
        kernels_.recurrent->convolve_causally(
            {.channels = count,
             .stride = channels,
             .taps = taps,
             .dilation = op_.dilation(),
             .first_row = row - kept,
             .past_end = past_end,
             .input = own_input,
             .weights = frame.at<float>(weights) + channel,
             .bias = frame.at<float>(advanced(bias, channel)),
             .applies_silu = op_.applies_silu(),
             .output = frame.at<float>(result) + first_token + row * channels});
        return;
      }
      float* target = frame.at<float>(present) + state_end + (row - rows) * channels;
      if (const float* source = row < kept ? past_end : own_input) {
        std::copy_n(source + (row - kept) * channels, count, target);
      } else {
        std::fill_n(target, count, 0.0F);
      }
    };
    const double cost =
        20 + 0.1 * static_cast<double>((taps + 4) * std::min(channels, kChannelsAtOnce));
    binder.emit("causal conv",
                2 * static_cast<double>(taps) * static_cast<double>(shape.element_count()),
                [=](const Frame& frame) {
                  frame.threads.for_ranges(shape[0] * pieces * rows, cost,
                                           [&](Index begin, Index end, int) {
                                             for (Index item = begin; item < end; ++item) {
                                               compute(frame, item);
                                             }
                                           });
                });
  }
};

}  // namespace

std::optional<Claim> claim_causal_convolution(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const auto* op = claimer.float_operator<CausalFilter>(id);
  const Node& node = claimer.node(id);
  if (op == nullptr || op->layout().is_packed || op->declared() != ElementType::kFloat32 ||
      node.output(CausalFilter::kResult) == kNoValue ||
      node.output(CausalFilter::kPresentState) == kNoValue) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<CausalConvolutionStep>(claimer, kernels, id)};
}

}  // namespace samebit::cpu
