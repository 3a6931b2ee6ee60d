#include "runtime/lineage.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/format.h"
#include "lower/lower.h"

namespace samebit {
namespace {

/// A larger tensor is taken not to hold sizes.
constexpr std::int64_t kMostShapeElements = 16;
constexpr std::size_t kMostLineageSteps = 12;

/// A size to trace back: the length of an axis of `value` or, without `axis`, one of its elements.
struct Lead {
  ValueId value;
  std::int64_t size;
  std::optional<std::size_t> axis;
};

// A size is followed by looking for an equal number among each node's inputs. That needs no rule
// for each operator, and can go astray only where two sizes are equal.
class Lineage {
 public:
  Lineage(const Graph& graph, std::map<ValueId, Tensor> values)
      : graph_(graph), values_(std::move(values)) {}

  std::vector<Lead> suspects(const Node& node) const {
    std::vector<Lead> leads;
    if (!values_.contains(node.input(0)) || !values_.contains(node.input(1))) {
      return leads;
    }
    const auto lead = [&](std::size_t input, std::size_t from_end) {
      const Shape& shape = values_.at(node.inputs[input]).shape();
      const std::size_t axis = shape.rank() - std::min(from_end, shape.rank());
      return Lead{node.inputs[input], shape.rank() == 0 ? 1 : shape[axis], axis};
    };
    const std::size_t rank = values_.at(node.inputs[0]).rank();
    if (node.op_type.starts_with("MatMul") && lead(0, 1).size != lead(1, 2).size) {
      return {lead(0, 1), lead(1, 2)};
    }
    const bool is_reshape = node.op_type == "Reshape";
    const std::size_t shared =
        is_reshape ? rank : std::min(rank, values_.at(node.inputs[1]).rank());
    for (std::size_t from_end = shared; from_end > 0; --from_end) {
      const Lead first = lead(0, from_end);
      if (is_reshape && first.size != 1) {
        leads.push_back(first);
      } else if (const Lead second = lead(1, from_end);
                 first.size != second.size && first.size != 1 && second.size != 1) {
        leads.insert(leads.end(), {first, second});
      }
    }
    for (const std::int64_t size : is_reshape ? numbers_of(node.inputs[1]) : Ints()) {
      leads.push_back({node.inputs[1], size});
    }
    return leads;
  }

  /// Empty unless the size was computed, or came a long way from an input.
  std::string trace(const Lead& start) const {
    std::vector<std::string> steps;
    std::optional<Lead> lead = start;
    for (; lead && graph_.values[lead->value].producer != kNoNode;) {
      const Node& node = graph_.nodes[graph_.values[lead->value].producer];
      lead = lead->axis ? follow_axis(node, *lead, steps) : follow_element(node, *lead, steps);
    }
    if (lead && lead->value != start.value && !graph_.values[lead->value].constant) {
      steps.push_back(
          message("it is {} of input {}", describe(*lead), quote(graph_.values[lead->value].name)));
    }
    if (steps.size() > kMostLineageSteps) {
      steps.erase(steps.begin() + kMostLineageSteps - 1, steps.end() - 1);
      steps.insert(steps.end() - 1, "…");
    }
    return steps.empty()
               ? ""
               : message("\n  {} of {} is {}:\n    {}", start.axis ? describe(start) : "an element",
                         quote(graph_.values[start.value].name), start.size, join(steps, "\n    "));
  }

 private:
  static std::string describe(const Lead& lead) {
    return lead.axis ? message("dimension {}", *lead.axis) : "an element";
  }

  Ints numbers_of(ValueId id) const {
    Ints numbers;
    const auto found = values_.find(id);
    if (found == values_.end() || found->second.size() > kMostShapeElements ||
        (found->second.type() != ElementType::kInt64 &&
         found->second.type() != ElementType::kInt32)) {
      return numbers;
    }
    for (std::int64_t index = 0; index < found->second.size(); ++index) {
      numbers.push_back(found->second.type() == ElementType::kInt64
                            ? found->second.elements<std::int64_t>()[index]
                            : found->second.elements<std::int32_t>()[index]);
    }
    return numbers;
  }

  bool is_fixed(ValueId id) const {
    const NodeId producer = graph_.values[id].producer;
    return producer == kNoNode ? graph_.values[id].constant.has_value()
                               : graph_.nodes[producer].op_type == "Constant";
  }

  /// An input with an axis of that size, the same axis if it can be.
  std::optional<Lead> find_axis(const Node& node, std::int64_t size, std::size_t preferred) const {
    for (const ValueId input : node.inputs) {
      const Shape shape = values_.contains(input) ? values_.at(input).shape() : Shape();
      const auto* const found = preferred < shape.rank() && shape[preferred] == size
                                    ? shape.begin() + preferred
                                    : std::ranges::find(shape, size);
      if (found != shape.end()) {
        return Lead{input, size, found - shape.begin()};
      }
    }
    return std::nullopt;
  }

  std::optional<Lead> find_element(const Node& node, std::int64_t size,
                                   std::size_t first_input) const {
    for (const ValueId input :
         std::span(node.inputs).subspan(std::min(first_input, node.inputs.size()))) {
      if (std::ranges::count(numbers_of(input), size) != 0 && !is_fixed(input)) {
        return Lead{input, size};
      }
    }
    return std::nullopt;
  }

  /// The first element of any input that holds sizes and is not constant.
  std::optional<Lead> find_variable(const Node& node) const {
    for (const ValueId input : node.inputs) {
      if (const Ints numbers = numbers_of(input); !numbers.empty() && !is_fixed(input)) {
        return Lead{input, numbers.front()};
      }
    }
    return std::nullopt;
  }

  std::optional<Lead> follow_axis(const Node& node, const Lead& lead,
                                  std::vector<std::string>& steps) const {
    const bool takes_only_sizes = node.op_type == "Range" || node.op_type == "ConstantOfShape";
    std::optional<Lead> next = find_element(node, lead.size, takes_only_sizes ? 0 : 1);
    if (const auto axis = next ? std::nullopt : find_axis(node, lead.size, *lead.axis)) {
      return axis;
    }
    steps.push_back(message("{} makes it {}", describe_node(graph_, node), lead.size));
    next = next ? next : find_variable(node);
    if (const auto first = values_.find(node.input(0));
        !next && first != values_.end() && *lead.axis < first->second.rank()) {
      next = {first->first, first->second.shape()[*lead.axis], lead.axis};
      steps.back() += message(", from {}", next->size);
    }
    return next;
  }

  std::optional<Lead> follow_element(const Node& node, const Lead& lead,
                                     std::vector<std::string>& steps) const {
    if (node.op_type == "Shape") {
      return find_axis(node, lead.size, 0);
    }
    constexpr std::array<std::string_view, 9> kArithmetic = {"Add", "Sub", "Mul", "Div", "Mod",
                                                             "Neg", "Abs", "Min", "Max"};
    if (std::ranges::count(kArithmetic, node.op_type) == 0) {
      return find_element(node, lead.size, 0);
    }
    const Ints results = numbers_of(lead.value);
    const auto place =
        static_cast<std::size_t>(std::ranges::find(results, lead.size) - results.begin());
    std::optional<Lead> next;
    Ints operands;
    std::vector<std::string> texts;
    for (const ValueId input : node.inputs) {
      const Ints numbers = numbers_of(input);
      if (numbers.empty()) {
        return std::nullopt;
      }
      operands.push_back(numbers[place % numbers.size()]);
      texts.push_back(std::to_string(operands.back()));
      next = next || is_fixed(input) ? next : Lead{input, operands.back()};
    }
    const bool rounds_up = node.op_type == "Div" && (operands[0] < 0) != (operands[1] < 0) &&
                           operands[0] % operands[1] != 0;
    steps.push_back(message(
        "{} gives {} from {}{}", describe_node(graph_, node), lead.size, join(texts, " and "),
        rounds_up ? message(": ONNX rounds toward zero, where Python's // gives {}", lead.size - 1)
                  : ""));
    return next;
  }

  const Graph& graph_;
  std::map<ValueId, Tensor> values_;
};

}  // namespace

std::string explain_dimensions(
    const Graph& graph, NodeId node,
    FunctionRef<std::vector<Value>(const std::vector<ValueId>&)> compute) {
  std::vector<ValueId> wanted = graph.nodes[node].reads();
  const std::vector<bool> earlier = needed_nodes(graph, wanted);
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    if (earlier[id]) {
      std::ranges::copy(graph.nodes[id].reads(), std::back_inserter(wanted));
    }
  }
  std::ranges::sort(wanted);
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  std::map<ValueId, Tensor> tensors;
  std::erase_if(wanted, [&](ValueId id) {
    const std::optional<Tensor>& weights = graph.values[id].constant;
    // Of a large initializer only the shape is read, so it need not be computed.
    return weights && weights->size() > kMostShapeElements && tensors.emplace(id, *weights).second;
  });
  const std::vector<Value> values = compute(wanted);
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (values[index].is_tensor()) {
      tensors[wanted[index]] = values[index].tensor();
    }
  }
  const Lineage lineage(graph, std::move(tensors));
  std::string text;
  for (const Lead& lead : lineage.suspects(graph.nodes[node])) {
    text += lineage.trace(lead);
  }
  return text;
}

}  // namespace samebit
