#include "plan/folding.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/file.h"
#include "base/job.h"
#include "base/memory.h"
#include "plan/evaluate.h"

namespace samebit {
namespace {

/// Whether the node makes many elements out of few, as ConstantOfShape and Expand can.
bool inflates(const LoweredGraph& graph, NodeId id, Operands operands) {
  std::int64_t allowance = std::int64_t{1} << 20;
  for (const Value* operand : operands) {
    allowance += operand == nullptr ? 0 : operand->tensor().size();
  }
  return std::ranges::any_of(infer_shapes(graph, id, operands),
                             [&](const Shape& shape) { return shape.element_count() > allowance; });
}

/// The node's results, which may be misaligned. A weight that is only renamed or reshaped stays
/// where it lies, and a view reads it from there.
std::optional<std::vector<Value>> results_of(const LoweredGraph& graph, NodeId id,
                                             std::span<const Value> constants, bool may_never_run,
                                             ThreadPool& threads) {
  const Node& node = graph.nodes[id];
  if (node.op_type == "Constant" && node.attributes.contains("value")) {
    return std::vector<Value>{node.attributes.find<Tensor>("value").value()};
  }
  const bool is_view = graph.operator_as<ops::ViewOperator>(id) != nullptr;
  std::vector<Value> values(node.inputs.size());
  std::vector<const Value*> operands(node.inputs.size());
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    if (node.inputs[index] != kNoValue) {
      const Tensor& input = constants[node.inputs[index]].tensor();
      values[index] = is_view && index == 0 ? input : aligned_in_memory(input);
      operands[index] = &values[index];
    }
  }
  try {
    if (graph.operator_as<ops::ReshapingOperator>(id) != nullptr && node.outputs.size() == 1) {
      return std::vector<Value>{values[0].tensor().reshaped(infer_shapes(graph, id, operands)[0])};
    }
    if (may_never_run && inflates(graph, id, operands)) {
      return std::nullopt;
    }
    LeafEnvironment environment(threads);
    return evaluate(graph, id, operands, environment);
  } catch (const Error&) {
    return std::nullopt;  // It may lie in a branch that is never taken. If not, it fails again
                          // then.
  }
}

/// Does nothing, and returns false, unless every output is a tensor.
bool keep_results(const Node& node, std::vector<Value>& results, std::span<Value> constants) {
  for (std::size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] != kNoValue && !results[index].is_tensor()) {
      return false;
    }
  }
  for (std::size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] != kNoValue) {
      constants[node.outputs[index]] = std::move(results[index]);
    }
  }
  return true;
}

}  // namespace

void fold_constants(const LoweredGraph& graph, std::span<const ValueId> outputs, bool may_never_run,
                    ThreadPool& threads, std::vector<Value>& constants,
                    std::vector<bool>& remaining) {
  std::vector<int> uses(constants.size());
  for (const ValueId output : outputs) {
    ++uses[output];
  }
  for (NodeId id = 0; std::cmp_less(id, graph.nodes.size()); ++id) {
    for (const ValueId value : graph.nodes[id].reads()) {
      uses[value] += remaining[id] ? 1 : 0;
    }
  }
  // An optional with content is held as a tensor, but its readers need a run's environment.
  const auto is_constant_tensor = [&](ValueId value) {
    return !constants[value].is_none() && graph.values[value].type.is_tensor();
  };
  for (NodeId id = 0; std::cmp_less(id, graph.nodes.size()); ++id) {
    const Operation& operation = graph.operations[id];
    const std::vector<ValueId> reads = graph.nodes[id].reads();
    if (!remaining[id] || !operation.subgraphs.empty() || operation.traits.is_random ||
        !std::ranges::all_of(reads, is_constant_tensor)) {
      continue;
    }
    std::optional results = results_of(graph, id, constants, may_never_run, threads);
    check_stop();
    if (!results || !keep_results(graph.nodes[id], *results, constants)) {
      continue;
    }
    remaining[id] = false;
    for (const ValueId value : reads) {
      release_mapped_pages(constants[value].tensor().data(), constants[value].tensor().byte_size());
      if (--uses[value] == 0) {
        constants[value] = Value();
      }
    }
  }
}

Tensor aligned_in_memory(const Tensor& constant) {
  Tensor copy = aligned(constant);
  if (copy.data() != constant.data()) {
    release_mapped_pages(constant.data(), constant.byte_size());
  }
  return copy;
}

}  // namespace samebit
