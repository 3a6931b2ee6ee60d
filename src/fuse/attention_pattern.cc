#include "fuse/attention_pattern.h"

#include <utility>

#include "base/fork.h"
#include "fuse/pattern.h"

namespace samebit {
namespace {

using namespace patterns;

/// A product with a matrix of weights is better off with its own step, which packs them once.
bool is_product_of_activations(const Claimer& claimer, NodeId id) {
  if (!claimer.is(id, "MatMul")) {
    return false;
  }
  const Tensor* weights = claimer.index().outline(claimer.node(id).inputs[1]);
  return weights == nullptr || weights->rank() > 2;
}

bool changes_nothing(const Claimer& claimer, NodeId id) {
  return (claimer.is(id, "Cast") || claimer.is(id, "Identity") || claimer.is(id, "Dropout")) &&
         claimer.node(id).output(1) == kNoValue;
}

/// Whether the node is elementwise, and can run in one buffer that each instruction overwrites.
bool runs_in_place(const Claimer& claimer, NodeId id, ValueId scores) {
  const Program program = program_of(claimer, id);
  for (const Instruction& instruction : program) {
    for (const Instruction::Operand* operand : {&instruction.first, &instruction.second}) {
      const bool is_overwritten =
          operand->distance > 1 || (&instruction != program.data() && operand->value == scores);
      if (is_overwritten || operand->is_by_channel) {
        return false;
      }
    }
  }
  return !program.empty();
}

bool tests_for_nan(const Claimer& claimer, NodeId id) {
  return claimer.is_of_any_type(id, "IsNaN");
}

Pattern attention_pattern() {
  const Pattern scores = repeated(op(is_product_of_activations), [](const Pattern& x) {
    return op(changes_nothing, {x}) | op("Where", {any_value(), any_value(), x}) |
           op("Where", {any_value(), x, any_value()}) | reader_of(x, runs_in_place);
  });
  const Pattern weights = repeated(op("Softmax", {scores}), [](const Pattern& x) {
    return op(changes_nothing, {x}) | op("Where", {op(tests_for_nan, {x}), scalar(0), x});
  });
  return op(is_product_of_activations, {weights, any_value()});
}

}  // namespace

std::optional<DecomposedAttention> match_attention(const Claimer& claimer, NodeId first) {
  const std::optional<Match> found =
      match(claimer, first, made_once([] { return attention_pattern(); }));
  if (!found) {
    return std::nullopt;
  }
  DecomposedAttention attention{found->nodes};
  ValueId scores = kNoValue;
  for (const NodeId id : found->nodes) {
    const Node& node = claimer.node(id);
    if (attention.softmax != kNoNode) {
      attention.clears_nans = attention.clears_nans || tests_for_nan(claimer, id);
    } else if (claimer.is(id, "Softmax")) {
      attention.softmax = id;
    } else if (claimer.is(id, "Where")) {
      const bool when = node.inputs[2] == scores;
      const Instruction choice{
          .first = {scores}, .second = {node.inputs[when ? 1 : 2]}, .output = node.outputs[0]};
      attention.adjustments.push_back({choice, scores, node.inputs[0], when});
    }
    for (const Instruction& instruction : program_of(claimer, id)) {
      attention.adjustments.push_back({instruction, std::exchange(scores, instruction.output)});
    }
    scores = node.outputs[0];
  }
  return attention;
}

}  // namespace samebit
