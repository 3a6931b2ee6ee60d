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

std::vector<NodeId> all_nodes(const DecomposedAttention& pattern) {
  std::vector<NodeId> nodes =
      pattern.repeated_keys ? pattern.repeated_keys->nodes : std::vector<NodeId>();
  nodes.insert(nodes.end(), pattern.nodes.begin(), pattern.nodes.end());
  return nodes;
}

/// Cuts the head axis of (batch, head, row, column) in two: the head of keys, and the `group` heads
/// of queries that share it. The keys and values are left out.
void group_heads(Attention& attention, Index group) {
  const auto cut = [&](Matrices& matrices) {
    if (const Strides whole = matrices.strides; matrices.address.buffer >= 0) {
      matrices.strides = {whole[0], whole[1] * group, whole[1], whole[2], whole[3]};
    }
  };
  attention.rows = {attention.rows[0], attention.rows[1] / group, group, attention.rows[2]};
  cut(attention.queries);
  cut(attention.result);
  for (Adjustment& adjustment : attention.adjustments) {
    for (auto* operand : {&adjustment.first, &adjustment.second, &adjustment.flags}) {
      if (*operand) {
        cut(**operand);
      }
    }
  }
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
        fallback_(
            claimer.try_among(all_nodes(pattern_),
                              with_kernels(kernels, {claim_matmul, claim_softmax, claim_chain}))) {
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
           (!pattern_.repeated_keys || binder.shape(scoring_.inputs[1]).rank() == 4) &&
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

  /// How many heads share each head of keys and values, if both can be read from before they were
  /// repeated and reshaped; otherwise 0.
  Index find_group(Binder& binder) const {
    const Shape& result = binder.shape(weighing_.outputs[0]);
    const auto group_of = [&](ValueId merged) -> Index {
      const ValueId source = binder.unreshaped(merged);
      if (source == kNoValue || result.rank() != 4 || binder.shape(source).rank() != 5) {
        return 0;
      }
      const Shape& own = binder.shape(source);
      const bool fits = binder.shape(merged) == Shape{result[0], result[1], own[3], own[4]} &&
                        own[0] == result[0] && own[3] == binder.shape(weighing_.inputs[0]).back();
      return fits ? own[2] : 0;
    };
    const Index group = pattern_.repeated_keys ? group_of(pattern_.repeated_keys->value) : 0;
    return group == group_of(weighing_.inputs[1]) ? group : 0;
  }

  /// `stack` is the shape to which the keys broadcast, as (..., element, key).
  void read_keys_and_values(Binder& binder, Shape stack, Attention& attention) const {
    const auto swap_last = [](Shape& list) { std::swap(list[list.rank() - 2], list.back()); };
    const std::optional<RepeatedKeys>& repeated = pattern_.repeated_keys;
    if (const Index group = find_group(binder); group > 0) {
      group_heads(attention, group);
      const auto read = [&](ValueId merged) {
        const ValueId source = binder.unreshaped(merged);
        return Matrices{binder.read(source), binder.strides(source)};
      };
      attention.keys = read(repeated->value);
      attention.values = read(weighing_.inputs[1]);
    } else {
      if (repeated) {
        swap_last(stack);
      }
      attention.keys =
          read_matrices(binder, repeated ? repeated->value : scoring_.inputs[1], stack);
      stack[stack.rank() - 2] = attention.key_count;
      stack.back() = attention.value_size;
      attention.values = read_matrices(binder, weighing_.inputs[1], stack);
    }
    if (repeated) {
      swap_last(attention.keys.strides);
      attention.key_factor = repeated->factor;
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
    read_keys_and_values(binder, stack(size, keys), attention);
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
  Claim claim{all_nodes(*pattern)};
  claim.step = std::make_unique<DecomposedAttentionStep>(claimer, kernels, std::move(*pattern));
  return claim;
}

}  // namespace samebit::cpu
