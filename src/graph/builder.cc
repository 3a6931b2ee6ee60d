#include "graph/builder.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "base/format.h"

namespace samebit {

ValueId GraphBuilder::value_named(const std::string& name) {
  if (name.empty()) {
    fail(ErrorCode::kInvalidModel, "a graph input, output or initializer has no name");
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
  if (is_input_[id] || graph_.values[id].producer != kNoNode) {
    reject_second_definition(id);
  }
  is_input_[id] = true;
  static_cast<ValueInfo&>(graph_.values[id]) = input;
  graph_.inputs.push_back(id);
}

void GraphBuilder::add_initializer(const std::string& name, Tensor tensor) {
  const ValueId id = value_named(name);
  GraphValue& value = graph_.values[id];
  if (value.constant || value.producer != kNoNode) {
    reject_second_definition(id);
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
    if (is_input_[id] || value.constant || value.producer != kNoNode) {
      reject_second_definition(id);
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
    for (const ValueId output : graph_.nodes[id].outputs) {
      if (output != kNoValue) {
        graph_.values[output].producer = static_cast<NodeId>(sorted.size());
      }
    }
    sorted.push_back(std::move(graph_.nodes[id]));
  }
  graph_.nodes = std::move(sorted);
}

Graph GraphBuilder::finish() && {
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
  graph_.captures = undefined_values();
  sort_nodes();
  return std::make_shared<const Graph>(std::move(graph_));
}

}  // namespace samebit
