#include "graph/graph.h"

#include <algorithm>

#include "base/format.h"

namespace samebit {

std::vector<ValueId> Node::operands() const {
  std::vector<ValueId> values = inputs;
  values.insert(values.end(), captures.begin(), captures.end());
  return values;
}

std::vector<ValueId> Node::reads() const {
  std::vector<ValueId> values = operands();
  std::erase(values, kNoValue);
  return values;
}

std::vector<std::string> Graph::names_of(std::span<const ValueId> ids) const {
  std::vector<std::string> names;
  for (const ValueId id : ids) {
    names.push_back(id == kNoValue ? "" : values[id].name);
  }
  return names;
}

std::vector<Type> Graph::types_of(std::span<const ValueId> ids) const {
  std::vector<Type> types;
  for (const ValueId id : ids) {
    types.push_back(id == kNoValue ? Type() : values[id].type);
  }
  return types;
}

Signature signature_of(const Graph& graph) {
  Signature signature;
  for (const ValueId input : graph.inputs) {
    const GraphValue& value = graph.values[input];
    (value.constant ? signature.optional_inputs : signature.inputs).push_back(value);
  }
  for (const ValueId output : graph.outputs) {
    signature.outputs.push_back(graph.values[output]);
  }
  return signature;
}

std::vector<std::string> names_of(std::span<const ValueInfo> values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), &ValueInfo::name);
  return names;
}

std::string list_names(std::span<const ValueInfo> values) {
  std::vector<std::string> names = names_of(values);
  std::ranges::transform(names, names.begin(), quote);
  return names.empty() ? "none" : join(names);
}

std::string qualified_op_type(const Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
}

std::string describe_node(const Graph& graph, const Node& node) {
  const std::string op_type =
      escaped(node.part_of.empty() ? qualified_op_type(node) : node.part_of);
  if (!node.name.empty()) {
    return message("node {} ({})", quote(node.name), op_type);
  }
  for (const ValueId output : node.outputs) {
    if (output != kNoValue) {
      return message("the {} node that makes {}", op_type, quote(graph.values[output].name));
    }
  }
  return message("an unnamed {} node", op_type);
}

std::string describe_origin(const Graph& graph, ValueId value) {
  const NodeId producer = graph.values[value].producer;
  if (producer != kNoNode) {
    return "from " + describe_node(graph, graph.nodes[producer]);
  }
  if (std::ranges::count(graph.captures, value) != 0) {
    return "from the enclosing graph";
  }
  return graph.values[value].constant ? "an initializer" : "a graph input";
}

}  // namespace samebit
