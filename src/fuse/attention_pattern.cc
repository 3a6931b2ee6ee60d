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

std::optional<RepeatedKeys> find_repeated_keys(const Claimer& claimer, NodeId product) {
  const auto producer = [&](ValueId value) {
    return claimer.index().graph().values[value].producer;
  };
  const auto is_only_read_by = [&](ValueId value, NodeId reader) {
    return claimer.index().readers(value) == std::vector{reader};
  };
  RepeatedKeys keys{claimer.node(product).inputs[1]};
  NodeId reader = product;
  if (const NodeId id = producer(keys.value);
      claimer.is(id, "Mul") && is_only_read_by(keys.value, reader)) {
    if (const std::optional<float> factor = claimer.scalar(claimer.node(id).inputs[1])) {
      keys = {claimer.node(id).inputs[0], {id}, *factor};
      reader = id;
    }
  }
  const NodeId transpose = producer(keys.value);
  if (!claimer.is(transpose, "Transpose") || !is_only_read_by(keys.value, reader) ||
      claimer.node(transpose).attributes.find<Ints>("perm") != Ints{0, 1, 3, 2}) {
    return std::nullopt;
  }
  keys.value = claimer.node(transpose).inputs[0];
  keys.nodes.insert(keys.nodes.begin(), transpose);
  const NodeId reshape = producer(keys.value);
  const bool repeats = claimer.is(reshape, "Reshape") &&
                       claimer.is(producer(claimer.node(reshape).inputs[0]), "Expand");
  return repeats ? std::optional(keys) : std::nullopt;
}

}  // namespace

std::optional<DecomposedAttention> match_attention(const Claimer& claimer, NodeId first) {
  const std::optional<Match> found =
      match(claimer, first, made_once([] { return attention_pattern(); }));
  if (!found) {
    return std::nullopt;
  }
  DecomposedAttention attention{.nodes = found->nodes,
                                .repeated_keys = find_repeated_keys(claimer, first)};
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
