#include "graph/builder.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "base/bends.h"
#include "base/format.h"

namespace samebit {
namespace {

void move_to_end(Node& node, std::vector<Node>& nodes, std::vector<GraphValue>& values) {
  for (const ValueId output : node.outputs) {
    if (output != kNoValue) {
      values[output].producer = static_cast<NodeId>(nodes.size());
    }
  }
  nodes.push_back(std::move(node));
}

bool is_constant_node(const Graph& graph, NodeId id) {
  return id != kNoNode && graph.nodes[id].op_type == "Constant" && graph.nodes[id].domain.empty();
}

/// Whether something other than a Constant node makes the value.
bool is_computed(const Graph& graph, ValueId id) {
  const NodeId producer = graph.values[id].producer;
  return producer != kNoNode && !is_constant_node(graph, producer);
}

void note_replaced_initializer(const std::string& name) {
  note_bend("{} is both an initializer and a Constant node's result; the node counts", quote(name));
}

template <class T>
std::optional<Tensor> literal_tensor(const Attribute& attribute) {
  if (const T* scalar = std::get_if<T>(&attribute)) {
    return Tensor::of<T>({}, {*scalar});
  }
  const auto* list = std::get_if<std::vector<T>>(&attribute);
  return list == nullptr ? std::nullopt : std::optional(Tensor::of({std::ssize(*list)}, *list));
}

Tensor value_of_constant_node(const Graph& graph, const Node& node) {
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
      return *tensor;
    }
    for (const auto read :
         {literal_tensor<std::int64_t>, literal_tensor<float>, literal_tensor<std::string>}) {
      if (std::optional<Tensor> tensor = read(attribute); tensor && name.starts_with("value_")) {
        return std::move(*tensor);
      }
    }
  }
  fail(ErrorCode::kInvalidModel, "{} has no value", describe_node(graph, node));
}

/// A Constant node that makes an input is removed, and its value becomes that input's default.
void turn_constants_into_defaults(Graph& graph) {
  std::vector<bool> is_removed(graph.nodes.size());
  for (const ValueId id : graph.inputs) {
    GraphValue& input = graph.values[id];
    if (input.producer == kNoNode) {
      continue;
    }
    const Node& node = graph.nodes[input.producer];
    if (node.outputs.size() != 1) {
      fail(ErrorCode::kInvalidModel, "{} must have one output", describe_node(graph, node));
    }
    note_bend("input {} is also a Constant node's result, which is taken as its default",
              quote(input.name));
    input.constant = value_of_constant_node(graph, node);
    is_removed[std::exchange(input.producer, kNoNode)] = true;
  }
  if (std::ranges::count(is_removed, true) == 0) {
    return;
  }
  std::vector<Node> kept;
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    if (!is_removed[id]) {
      move_to_end(graph.nodes[id], kept, graph.values);
    }
  }
  graph.nodes = std::move(kept);
}

}  // namespace

ValueId GraphBuilder::value_named(const std::string& name) {
  if (name.empty()) {
    fail(ErrorCode::kInvalidModel, "a graph input or output has no name");
  }
  const auto [entry, is_new] = ids_.try_emplace(name, static_cast<ValueId>(graph_.values.size()));
  if (is_new) {
    graph_.values.emplace_back().name = name;
    is_input_.push_back(false);
  }
  return entry->second;
}

void GraphBuilder::reject_second_definition(ValueId value) const {
  fail(ErrorCode::kInvalidModel, "{} is defined twice; its first definition is {}",
       quote(graph_.values[value].name), describe_origin(graph_, value));
}

void GraphBuilder::add_input(const ValueInfo& input) {
  const ValueId id = value_named(input.name);
  if (is_input_[id] && graph_.values[id].constant) {
    note_bend("input {}, which has an initializer, is listed twice; the first counts",
              quote(input.name));
    return;
  }
  if (is_input_[id] || is_computed(graph_, id)) {
    reject_second_definition(id);
  }
  is_input_[id] = true;
  static_cast<ValueInfo&>(graph_.values[id]) = input;
  graph_.inputs.push_back(id);
}

void GraphBuilder::add_initializer(const std::string& name, Tensor tensor) {
  if (name.empty()) {
    note_bend("an initializer has no name, and is left out");
    return;
  }
  const ValueId id = value_named(name);
  GraphValue& value = graph_.values[id];
  if (is_computed(graph_, id)) {
    reject_second_definition(id);
  }
  if (value.producer != kNoNode) {
    note_replaced_initializer(name);
    return;
  }
  if (value.constant) {
    note_bend("initializer {} is listed twice; the last counts", quote(name));
  }
  value.constant = std::move(tensor);
}

void GraphBuilder::add_node(NodeSpec spec) {
  const auto node_id = static_cast<NodeId>(graph_.nodes.size());
  Node& node = graph_.nodes.emplace_back();
  node.name = std::move(spec.name);
  node.op_type = std::move(spec.op_type);
  node.domain = std::move(spec.domain);
  node.opset = spec.opset;
  node.attributes = std::move(spec.attributes);
  for (const std::string& name : spec.inputs) {
    node.inputs.push_back(name.empty() ? kNoValue : value_named(name));
  }
  for (const auto& [name, body] : node.attributes.subgraphs()) {
    for (const ValueId capture : body->captures) {
      node.captures.push_back(value_named(body->values[capture].name));
    }
  }
  for (const std::string& name : spec.outputs) {
    const ValueId id = name.empty() ? kNoValue : value_named(name);
    node.outputs.push_back(id);
    if (id == kNoValue) {
      continue;
    }
    GraphValue& value = graph_.values[id];
    if (value.producer != kNoNode ||
        ((is_input_[id] || value.constant) && !is_constant_node(graph_, node_id))) {
      reject_second_definition(id);
    }
    if (std::exchange(value.constant, std::nullopt)) {
      note_replaced_initializer(name);
    }
    value.producer = node_id;
  }
}

void GraphBuilder::add_output(const ValueInfo& output) {
  const ValueId id = value_named(output.name);
  if (!is_input_[id]) {
    static_cast<ValueInfo&>(graph_.values[id]) = output;
  }
  graph_.outputs.push_back(id);
}

std::vector<ValueId> GraphBuilder::undefined_values() const {
  std::vector<ValueId> undefined;
  for (ValueId id = 0; std::cmp_less(id, graph_.values.size()); ++id) {
    if (!is_input_[id] && !graph_.values[id].constant && graph_.values[id].producer == kNoNode) {
      undefined.push_back(id);
    }
  }
  return undefined;
}

// ONNX asks for sorted nodes, but tools write unsorted ones. A sorted graph keeps its order.
void GraphBuilder::sort_nodes() {
  const std::size_t count = graph_.nodes.size();
  std::vector<std::vector<NodeId>> readers(count);
  std::vector<int> waiting(count);
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (NodeId id = 0; std::cmp_less(id, count); ++id) {
    for (const ValueId value : graph_.nodes[id].reads()) {
      if (const NodeId producer = graph_.values[value].producer; producer != kNoNode) {
        readers[producer].push_back(id);
        ++waiting[id];
      }
    }
    if (waiting[id] == 0) {
      ready.push(id);
    }
  }
  std::vector<NodeId> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const NodeId reader : readers[order.back()]) {
      if (--waiting[reader] == 0) {
        ready.push(reader);
      }
    }
  }
  if (order.size() < count) {
    const auto stuck = std::ranges::find_if(waiting, [](int inputs) { return inputs > 0; });
    fail(ErrorCode::kInvalidModel, "the graph has a cycle, on which {} depends",
         describe_node(graph_, graph_.nodes[stuck - waiting.begin()]));
  }
  std::vector<Node> sorted;
  for (const NodeId id : order) {
    move_to_end(graph_.nodes[id], sorted, graph_.values);
  }
  graph_.nodes = std::move(sorted);
}

Graph GraphBuilder::finish() && {
  turn_constants_into_defaults(graph_);
  const std::vector<ValueId> undefined = undefined_values();
  if (!undefined.empty()) {
    const auto reader = std::ranges::find_if(graph_.nodes, [&](const Node& node) {
      return std::ranges::count(node.reads(), undefined.front()) != 0;
    });
    fail(ErrorCode::kInvalidModel, "{} needs {}, which no input, initializer or node defines",
         reader == graph_.nodes.end() ? "a graph output" : describe_node(graph_, *reader),
         quote(graph_.values[undefined.front()].name));
  }
  sort_nodes();
  return std::move(graph_);
}

Subgraph GraphBuilder::finish_subgraph() && {
  turn_constants_into_defaults(graph_);
  graph_.captures = undefined_values();
  sort_nodes();
  return std::make_shared<const Graph>(std::move(graph_));
}

}  // namespace samebit
