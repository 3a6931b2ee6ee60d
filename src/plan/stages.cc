#include "plan/stages.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace samebit {
namespace {

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

class Cutter {
 public:
  Cutter(std::span<const ValueId> inputs, bool is_subgraph, Plan& plan)
      : graph_(*plan.graph), plan_(plan), is_subgraph_(is_subgraph), facts_(graph_.values.size()) {
    for (const ValueId input : inputs) {
      facts_[input].slot = plan_.slot_count++;
    }
  }

  void add(PlannedStep step) {
    const bool is_interpreted = !is_plannable(graph_, step.nodes.front()) || is_moving_slice(step);
    if (plan_.stages.empty() || is_interpreted || plan_.stages.back().is_interpreted ||
        needs_results(step)) {
      plan_.stages.emplace_back().is_interpreted = is_interpreted;
    }
    for (const NodeId id : step.nodes) {
      for (const ValueId value : graph_.nodes[id].reads()) {
        import_value(value);
      }
      for (const ValueId value : values_needed_to_bind(graph_, id, step.is_shape_arithmetic)) {
        import_shape_argument(value, value == length_of(step, id));
      }
      for (const ValueId value : graph_.nodes[id].outputs) {
        if (value != kNoValue) {
          facts_[value].stage = current_stage();
          facts_[value].is_known_when_bound = step.is_shape_arithmetic;
        }
      }
    }
    plan_.stages.back().steps.push_back(std::move(step));
  }

  void finish(std::span<const ValueId> outputs) {
    for (const ValueId output : outputs) {
      plan_.outputs.push_back(
          {output, plan_.constants[output].is_none() ? slot_of(output) : kNone});
      facts_[output].last_reading_stage = kNone;
    }
    for (const Facts& facts : facts_) {
      if (facts.last_reading_stage != kNone) {
        plan_.stages[facts.last_reading_stage].finished_slots.push_back(facts.slot);
      }
    }
  }

 private:
  struct Facts {
    std::size_t stage = kNone;
    std::size_t slot = kNone;
    std::size_t last_reading_stage = kNone;
    /// The value's index among the inputs of `last_reading_stage`.
    std::size_t port = kNone;
    bool is_known_when_bound = false;
  };

  std::size_t current_stage() const { return plan_.stages.size() - 1; }

  /// Whether the step is a Slice whose start is likely to change with each iteration of a loop. As
  /// a view, it would have all of its stage bound again each time.
  bool is_moving_slice(const PlannedStep& step) const {
    const Node& node = graph_.nodes[step.nodes.front()];
    const bool is_slice = node.op_type == "Slice" || node.op_type == "DynamicSlice";
    if (!is_subgraph_ || step.view == nullptr || !is_slice || node.inputs.size() < 2) {
      return false;
    }
    const ValueId starts = node.inputs[1];
    return plan_.constants[starts].is_none() && !facts_[starts].is_known_when_bound;
  }

  ValueId length_of(const PlannedStep& step, NodeId id) const {
    const std::optional<std::size_t>& index = graph_.operations[id].traits.length_argument;
    return index && !step.is_shape_arithmetic ? graph_.nodes[id].inputs[*index] : kNoValue;
  }

  /// Whether the step's shapes depend on something that the current stage computes as it runs. A
  /// length counts even if it is known earlier: a decoder takes it from the shape of its mask, and
  /// only the few nodes before the first attention should be bound again for each token.
  bool needs_results(const PlannedStep& step) const {
    return std::ranges::any_of(step.nodes, [&](NodeId id) {
      return std::ranges::any_of(
          values_needed_to_bind(graph_, id, step.is_shape_arithmetic), [&](ValueId value) {
            return facts_[value].stage == current_stage() &&
                   (!facts_[value].is_known_when_bound || value == length_of(step, id));
          });
    });
  }

  /// Makes the value an output of the stage that computes it, if it has no slot yet.
  std::size_t slot_of(ValueId value) {
    Facts& facts = facts_[value];
    if (facts.slot == kNone) {
      facts.slot = plan_.slot_count++;
      plan_.stages[facts.stage].outputs.push_back({value, facts.slot});
    }
    return facts.slot;
  }

  /// Null if the value is a constant, or the current stage's own.
  Port* import_value(ValueId value) {
    if (!plan_.constants[value].is_none() || facts_[value].stage == current_stage()) {
      return nullptr;
    }
    std::vector<Port>& inputs = plan_.stages.back().inputs;
    Facts& facts = facts_[value];
    if (facts.last_reading_stage != current_stage()) {
      facts.last_reading_stage = current_stage();
      facts.port = inputs.size();
      inputs.push_back({value, slot_of(value)});
    }
    return &inputs[facts.port];
  }

  void import_shape_argument(ValueId value, bool is_length) {
    if (Port* const port = import_value(value)) {
      port->is_only_a_length = is_length && (port->is_only_a_length || !port->is_shape_argument);
      port->is_shape_argument = true;
    }
  }

  const LoweredGraph& graph_;
  Plan& plan_;
  bool is_subgraph_;
  std::vector<Facts> facts_;
};

}  // namespace

bool is_plannable(const LoweredGraph& graph, NodeId node) {
  const auto is_plain = [&](ValueId value) {
    return value == kNoValue || (graph.values[value].type.is_tensor() &&
                                 graph.values[value].type.element != ElementType::kString);
  };
  return !graph.operations[node].is_dynamic() &&
         std::ranges::all_of(graph.nodes[node].inputs, is_plain) &&
         std::ranges::all_of(graph.nodes[node].outputs, is_plain);
}

std::vector<ValueId> values_needed_to_bind(const LoweredGraph& graph, NodeId node,
                                           bool is_shape_arithmetic) {
  const ops::Traits& traits = graph.operations[node].traits;
  if (is_shape_arithmetic && !traits.reads_only_shapes) {
    return graph.nodes[node].reads();
  }
  std::vector<ValueId> values;
  values.reserve(traits.shape_arguments.size());
  for (const std::size_t index : traits.shape_arguments) {
    values.push_back(graph.nodes[node].inputs[index]);
  }
  return values;
}

void cut_into_stages(std::vector<PlannedStep> steps, std::span<const ValueId> inputs,
                     std::span<const ValueId> outputs, bool is_subgraph, Plan& plan) {
  Cutter cutter(inputs, is_subgraph, plan);
  for (PlannedStep& step : steps) {
    cutter.add(std::move(step));
  }
  cutter.finish(outputs);
}

}  // namespace samebit
