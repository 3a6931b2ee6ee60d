#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "plan/evaluate.h"
#include "plan/program.h"
#include "plan/stages.h"

namespace samebit {
namespace {

class Compiler {
 public:
  Compiler(const LoweredGraph& graph, std::span<const ValueId> inputs,
           std::span<const ValueId> outputs, Backend& backend, ThreadPool& threads)
      : graph_(graph),
        inputs_(inputs),
        outputs_(outputs),
        backend_(backend),
        threads_(threads),
        constants_(graph.values.size()),
        remaining_(needed_nodes(graph, outputs)) {
    for (std::size_t id = 0; id < graph.values.size(); ++id) {
      origins_.push_back(&graph.values[id]);
      if (const std::optional<Tensor>& constant = graph.values[id].constant) {
        constants_[id] = *constant;
      }
    }
    for (const ValueId input : inputs) {
      constants_[input] = Value();
    }
  }

  Program compile() && {
    fold_constants();
    const std::vector<bool> is_arithmetic = find_shape_arithmetic();
    std::vector<bool> offered(graph_.nodes.size());
    for (NodeId id = 0; std::cmp_less(id, offered.size()); ++id) {
      offered[id] = remaining_[id] && !is_arithmetic[id] && is_plannable(graph_, id);
    }
    const GraphIndex index(graph_, constants_, origins_, outputs_, remaining_, std::move(offered));
    std::vector<Claim> claims = backend_.claim(index);

    Program program{.graph = &graph_, .constants = constants_still_read(index, claims)};
    cut_into_stages(list_steps(std::move(claims), is_arithmetic), inputs_, outputs_, program);
    for (Stage& stage : program.stages) {
      if (stage.is_interpreted) {
        for (const LoweredSubgraph& subgraph :
             graph_.operations[stage.steps[0].nodes[0]].subgraphs) {
          stage.subprograms.push_back(
              compile_subgraph(subgraph, stage.given_captures.emplace_back()));
        }
      }
    }
    return program;
  }

 private:
  bool is_constant(ValueId value) const { return !constants_[value].is_none(); }

  /// A constant is let go once all its readers are folded, so a chain holds only two at a time.
  void fold_constants() {
    std::vector<int> uses(constants_.size());
    for (const ValueId output : outputs_) {
      ++uses[output];
    }
    for (NodeId id = 0; std::cmp_less(id, graph_.nodes.size()); ++id) {
      for (const ValueId value : graph_.nodes[id].reads()) {
        uses[value] += remaining_[id] ? 1 : 0;
      }
    }
    for (NodeId id = 0; std::cmp_less(id, graph_.nodes.size()); ++id) {
      if (!is_foldable(id) || !try_to_fold(id)) {
        continue;
      }
      remaining_[id] = false;
      for (const ValueId value : graph_.nodes[id].reads()) {
        if (--uses[value] == 0) {
          constants_[value] = Value();
        }
      }
    }
  }

  bool is_foldable(NodeId id) const {
    return remaining_[id] && graph_.operations[id].subgraphs.empty() &&
           !graph_.operations[id].traits.is_random &&
           std::ranges::all_of(graph_.nodes[id].reads(),
                               [&](ValueId value) { return is_constant(value); });
  }

  /// Whether the node makes many elements out of few, as ConstantOfShape and Expand can.
  bool inflates(NodeId id, Operands operands) const {
    std::int64_t allowance = std::int64_t{1} << 20;
    for (const Value* operand : operands) {
      allowance += operand == nullptr ? 0 : operand->tensor().size();
    }
    return std::ranges::any_of(infer_shapes(graph_, id, operands), [&](const Shape& shape) {
      return shape.element_count() > allowance;
    });
  }

  bool try_to_fold(NodeId id) {
    const Node& node = graph_.nodes[id];
    std::vector<Value> values(node.inputs.size());
    std::vector<const Value*> operands(node.inputs.size());
    for (std::size_t index = 0; index < node.inputs.size(); ++index) {
      if (node.inputs[index] != kNoValue) {
        values[index] = aligned(constants_[node.inputs[index]].tensor());
        operands[index] = &values[index];
      }
    }
    std::vector<Value> results;
    try {
      if (may_never_run_ && inflates(id, operands)) {
        return false;
      }
      LeafEnvironment environment(threads_);
      results = evaluate(graph_, id, operands, environment);
    } catch (const Error&) {
      return false;  // It may lie in a branch that is never taken. If not, it fails again then.
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (node.outputs[index] != kNoValue && !results[index].is_tensor()) {
        return false;
      }
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (node.outputs[index] != kNoValue) {
        constants_[node.outputs[index]] = std::move(results[index]);
      }
    }
    return true;
  }

  /// Marks the nodes that need only shapes and constants, and that some shape rule depends on.
  /// Others of the first kind, such as one that builds a large mask, are better left to run.
  std::vector<bool> find_shape_arithmetic() const {
    const auto marks_producer = [&](const std::vector<bool>& marks, ValueId value) {
      return graph_.values[value].producer != kNoNode && marks[graph_.values[value].producer];
    };
    std::vector<bool> is_static(graph_.nodes.size());
    for (NodeId id = 0; std::cmp_less(id, is_static.size()); ++id) {
      is_static[id] = remaining_[id] && is_plannable(graph_, id) &&
                      (graph_.operations[id].traits.reads_only_shapes ||
                       std::ranges::all_of(graph_.nodes[id].reads(), [&](ValueId value) {
                         return is_constant(value) || marks_producer(is_static, value);
                       }));
    }
    std::vector<bool> is_arithmetic(graph_.nodes.size());
    for (auto id = static_cast<NodeId>(graph_.nodes.size()); id-- > 0;) {
      if (!remaining_[id]) {
        continue;
      }
      is_arithmetic[id] =
          is_arithmetic[id] || (is_static[id] && graph_.operations[id].traits.reads_only_shapes);
      for (const ValueId value : values_needed_to_bind(graph_, id, is_arithmetic[id])) {
        if (marks_producer(is_static, value)) {
          is_arithmetic[graph_.values[value].producer] = true;
        }
      }
    }
    return is_arithmetic;
  }

  std::vector<Value> constants_still_read(const GraphIndex& index,
                                          const std::vector<Claim>& claims) const {
    std::vector<std::size_t> packed_uses(constants_.size());
    for (const Claim& claim : claims) {
      for (const std::size_t input : claim.packed_inputs) {
        ++packed_uses[graph_.nodes[claim.nodes.front()].inputs[input]];
      }
    }
    std::vector<Value> kept(constants_.size());
    for (ValueId id = 0; std::cmp_less(id, kept.size()); ++id) {
      const Tensor* constant = index.constant(id);
      if (constant == nullptr || index.readers(id).empty()) {
        continue;
      }
      const bool only_packed = index.readers(id).size() == packed_uses[id];
      kept[id] = only_packed ? Tensor::borrow(constant->type(), constant->shape(), nullptr)
                             : aligned(*constant);
    }
    return kept;
  }

  /// A claim takes the place of its last node, by when all that it reads is ready.
  std::vector<PlannedStep> list_steps(std::vector<Claim> claims,
                                      const std::vector<bool>& is_arithmetic) const {
    std::vector<PlannedStep> steps(graph_.nodes.size());
    for (NodeId id = 0; std::cmp_less(id, steps.size()); ++id) {
      if (remaining_[id]) {
        steps[id] = {{id}, nullptr, is_arithmetic[id]};
      }
    }
    for (Claim& claim : claims) {
      for (const NodeId id : claim.nodes) {
        steps[id] = {};
      }
      steps[claim.nodes.back()] = {claim.nodes, std::move(claim.step)};
    }
    std::erase_if(steps, [](const PlannedStep& step) { return step.nodes.empty(); });
    return steps;
  }

  /// A run gives the body's inputs and then its captures, but those that are constant out here are
  /// constant in there too, so that they can be folded and packed.
  Program compile_subgraph(const LoweredSubgraph& subgraph,
                           std::vector<ValueId>& given_captures) const {
    const LoweredGraph& body = *subgraph.body;
    std::vector<ValueId> inputs = body.inputs;
    for (std::size_t index = 0; index < body.captures.size(); ++index) {
      if (!is_constant(subgraph.captures[index])) {
        inputs.push_back(body.captures[index]);
        given_captures.push_back(subgraph.captures[index]);
      }
    }
    Compiler inner(body, inputs, body.outputs, backend_, threads_);
    for (std::size_t index = 0; index < body.captures.size(); ++index) {
      inner.constants_[body.captures[index]] = constants_[subgraph.captures[index]];
      inner.origins_[body.captures[index]] = origins_[subgraph.captures[index]];
    }
    inner.may_never_run_ = true;
    return std::move(inner).compile();
  }

  const LoweredGraph& graph_;
  std::span<const ValueId> inputs_;
  std::span<const ValueId> outputs_;
  Backend& backend_;
  ThreadPool& threads_;
  std::vector<Value> constants_;
  /// See GraphIndex::origin.
  std::vector<const GraphValue*> origins_;
  bool may_never_run_ = false;
  /// The nodes that the outputs depend on and that are not folded.
  std::vector<bool> remaining_;
};

}  // namespace

Program compile(const LoweredGraph& graph, std::span<const ValueId> inputs,
                std::span<const ValueId> outputs, Backend& backend, ThreadPool& threads) {
  return Compiler(graph, inputs, outputs, backend, threads).compile();
}

}  // namespace samebit
