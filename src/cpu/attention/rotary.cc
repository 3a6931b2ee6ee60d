// RotaryEmbedding on float32, with the kernel that rotates the attention operators' heads.

#include "ops/attention/rotary.h"

#include "cpu/attention/kernels.h"
#include "cpu/bound_inputs.h"
#include "cpu/step.h"

namespace samebit::cpu {
namespace {

/// Nanoseconds for an element.
constexpr double kRotationCost = 0.15;

class RotaryStep final : public NodeStep<ops::RotaryEmbedding> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const BoundInputs inputs(graph_, id_, binder);
    Shape heads;
    inputs.with_shapes([&](const ops::Shapes& shapes) { heads = op_.input_heads(shapes); });
    const Shape tokens = {heads[ops::kBatchAxis], heads[ops::kTokenAxis]};
    const Index count = tokens.element_count();
    const Strides strides = ops::heads_strides(inputs.shape(0), heads);
    const Address table_rows = binder.scratch(count * sizeof(Index));
    const Address output = binder.write_row_major(node_.outputs[0]);

    binder.emit("rotary embedding", 0, [=, this](const Frame& frame) {
      const std::span positions(frame.at<Index>(table_rows), count);
      inputs.with_context(frame, [&](const ops::Context& context) {
        op_.find_positions(context, heads, positions);
      });
      const Index pairs = op_.pairs(heads);
      const float* const cosines = frame.at<float>(inputs.address(op_.cosines()));
      const float* const sines = frame.at<float>(inputs.address(op_.cosines() + 1));
      const Index head_stride = strides[ops::kHeadAxis];
      const Strides token_strides = {strides[ops::kBatchAxis], strides[ops::kTokenAxis]};
      const double cost = kRotationCost * static_cast<double>(heads[ops::kHeadAxis] * heads.back());
      frame.threads.for_ranges(count, cost, [&](Index begin, Index end, int) {
        for (Index token = begin; token < end; ++token) {
          const Index row = positions[token] * pairs;
          const Index start = offset_of(token, tokens, token_strides);
          kernels_.attention->rotate({cosines + row, sines + row, pairs, op_.is_interleaved()},
                                     heads[ops::kHeadAxis], heads.back(),
                                     frame.at<float>(inputs.address(0)) + start, head_stride,
                                     frame.at<float>(output) + start, head_stride);
        }
      });
    });
  }
};

}  // namespace

std::optional<Claim> claim_rotary_embedding(Claimer& claimer, const Kernels& kernels, NodeId id) {
  if (claimer.float_operator<ops::RotaryEmbedding>(id) == nullptr) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<RotaryStep>(claimer, kernels, id)};
}

}  // namespace samebit::cpu
