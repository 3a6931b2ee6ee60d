// Runs the attention that fuse/attention_pattern.h finds, without ever storing all of its scores.

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/attention/attend.h"
#include "cpu/fusions.h"
#include "fuse/attention_pattern.h"
#include "ops/core/broadcast.h"
#include "ops/reduce/softmax.h"
#include "plan/definition_step.h"

namespace samebit::cpu {
namespace {

/// A value as it broadcasts to `shape`.
Matrices read_matrices(Binder& binder, ValueId value, const Shape& shape) {
  return {binder.read(value),
          ops::broadcast_strides(binder.shape(value), binder.strides(value), shape)};
}

/// As read_matrices(), but from a copy unless the column stride is 1, or is 0 and `may_repeat`.
Matrices read_rows(Binder& binder, ValueId value, const Shape& shape, bool may_repeat) {
  const Index step =
      ops::broadcast_strides(binder.shape(value), binder.strides(value), shape).back();
  if (step == 1 || (step == 0 && may_repeat)) {
    return read_matrices(binder, value, shape);
  }
  return {binder.read_row_major(value), ops::broadcast_strides(binder.shape(value), shape)};
}

class DecomposedAttentionStep final : public Step {
 public:
  DecomposedAttentionStep(Claimer& claimer, const Kernels& kernels, DecomposedAttention pattern)
      : kernels_(kernels),
        graph_(claimer.index().graph()),
        pattern_(std::move(pattern)),
        scoring_(claimer.node(pattern_.nodes.front())),
        weighing_(claimer.node(pattern_.nodes.back())),
        is_transposed_(claimer.is(claimer.index().sole_reader(weighing_.outputs[0]), "Transpose")),
        fallback_(claimer.try_among(
            pattern_.nodes, with_kernels(kernels, {claim_matmul, claim_softmax, claim_chain}))) {
    // The first product applies a constant scale as it stores the scores.
    if (std::vector<ScoreAdjustment>& steps = pattern_.adjustments;
        !steps.empty() && steps[0].flags == kNoValue &&
        steps[0].instruction.operation == Primitive::kMul) {
      const Instruction& product = steps[0].instruction;
      const ValueId other =
          (product.first.value == steps[0].scores ? product.second : product.first).value;
      if (const std::optional<float> scale = claimer.scalar(other)) {
        scale_ = *scale;
        steps.erase(steps.begin());
      }
    }
  }

  void bind(Binder& binder) const override {
    if (!is_attention(binder)) {
      bind_fallback(binder);
      return;
    }
    const BoundAttention attention(kernels_, binder, describe(binder));
    const KeyRange all{0, binder.shape(weighing_.inputs[0]).back()};
    binder.emit("attention", attention.flops(), [=](const Frame& frame) {
      attention.run(frame, all.end, [&](Index) { return all; });
    });
  }

 private:
  /// Whether the factors are matrices, and the softmax runs along the keys.
  bool is_attention(Binder& binder) const {
    const Shape& scores = binder.shape(graph_.nodes[pattern_.softmax].inputs[0]);
    const auto is_matrix = [&](ValueId value) {
      return binder.shape(value).rank() >= 2 && binder.shape(value).element_count() > 0;
    };
    return std::ranges::all_of(scoring_.inputs, is_matrix) &&
           std::ranges::all_of(weighing_.inputs, is_matrix) &&
           graph_.operator_as<ops::Softmax>(pattern_.softmax)->row_axes(scores.rank()).first + 1 ==
               scores.rank();
  }

  void bind_fallback(Binder& binder) const {
    for (const Claim& claim : fallback_) {
      const Shape& shape = binder.shape(graph_.nodes[claim.nodes.back()].outputs[0]);
      if (shape.element_count() == 0) {
        continue;
      }
      if (claim.step) {
        claim.step->bind(binder);
      } else {
        bind_definition(graph_, claim.nodes.back(), {&shape, 1}, binder);
      }
    }
  }

  /// Any node may add batch axes, or widen one query or key to many. The factors then repeat.
  Attention describe(Binder& binder) const {
    const Shape& result = binder.shape(weighing_.outputs[0]);
    const std::size_t rank = result.rank();
    const auto stack = [&](Index rows, Index columns) {
      Shape shape = result.slice(0, rank - 2);
      shape.append({rows, columns});
      return shape;
    };
    const Index queries = result[rank - 2];
    const Index keys = binder.shape(weighing_.inputs[0]).back();
    const Index size = binder.shape(scoring_.inputs[0]).back();
    Attention attention{
        .rows = result.slice(0, rank - 1),
        .key_count = keys,
        .key_size = size,
        .value_size = result.back(),
        .queries = read_rows(binder, scoring_.inputs[0], stack(queries, size), size == 1),
        .keys = read_matrices(binder, scoring_.inputs[1], stack(size, keys)),
        .values = read_matrices(binder, weighing_.inputs[1], stack(keys, result.back())),
        .scale = scale_,
        .zeroing = pattern_.clears_nans ? Zeroing::kAllNan : Zeroing::kNone};
    for (const ScoreAdjustment& step : pattern_.adjustments) {
      attention.adjustments.push_back(adjustment(binder, step, stack(queries, keys)));
    }
    // Writes each token's heads side by side, so that the Transpose and its Reshape need no copy.
    Shape order = Shape::filled(rank, 0);
    std::iota(order.begin(), order.end(), 0);
    if (is_transposed_ && rank > 2) {
      std::swap(order[rank - 3], order[rank - 2]);
    }
    const Strides strides = strides_in_order(result, order);
    attention.result = {binder.write(weighing_.outputs[0], strides), strides};
    return attention;
  }

  static Adjustment adjustment(Binder& binder, const ScoreAdjustment& step, const Shape& scores) {
    const auto operand = [&](const Instruction::Operand& source) -> std::optional<Matrices> {
      if (source.value == step.scores) {
        return std::nullopt;
      }
      return source.value == kNoValue ? Matrices{.number = source.number}
                                      : read_rows(binder, source.value, scores, true);
    };
    return {step.instruction.operation, operand(step.instruction.first),
            operand(step.instruction.second),
            step.flags == kNoValue ? std::nullopt : operand({step.flags}), step.when};
  }

  const Kernels& kernels_;
  const LoweredGraph& graph_;
  DecomposedAttention pattern_;
  const Node& scoring_;
  const Node& weighing_;
  /// The result's only reader is a Transpose.
  bool is_transposed_;
  /// The same nodes as separate steps, for shapes with which is_attention() fails.
  std::vector<Claim> fallback_;
  float scale_ = 1;
};

}  // namespace

std::optional<Claim> claim_decomposed_attention(Claimer& claimer, const Kernels& kernels,
                                                NodeId id) {
  std::optional<DecomposedAttention> pattern = match_attention(claimer, id);
  if (!pattern) {
    return std::nullopt;
  }
  Claim claim{pattern->nodes};
  claim.step = std::make_unique<DecomposedAttentionStep>(claimer, kernels, std::move(*pattern));
  return claim;
}

}  // namespace samebit::cpu
