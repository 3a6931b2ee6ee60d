#include "diff/check/editor.h"

#include <algorithm>

#include "base/format.h"
#include "lower/lower.h"
#include "numerics/cast.h"
#include "runtime/environment.h"

namespace samebit::diagnose {

ElementTypes::ElementTypes(const Graph& graph) {
  const LoweredGraph whole =
      lower(graph, Environment::shared()->registry, {.keeps_nodes_apart = true});
  for (std::vector<const LoweredGraph*> open = {&whole}; !open.empty();) {
    const LoweredGraph& lowered = *open.back();
    open.pop_back();
    std::ranges::transform(lowered.values, std::back_inserter(types_[lowered.source]),
                           [](const GraphValue& value) { return value.type.element; });
    for (const Operation& operation : lowered.operations) {
      for (const LoweredSubgraph& subgraph : operation.subgraphs) {
        open.push_back(subgraph.body.get());
      }
    }
  }
}

std::optional<Tensor> find_constant(const Graph& graph, ValueId id) {
  const Node* constant = producer_of(graph, id, "Constant");
  if (constant != nullptr && constant->attributes.contains("value_int")) {
    return Tensor::of<std::int64_t>({},
                                    {constant->attributes.find<std::int64_t>("value_int").value()});
  }
  if (constant != nullptr && constant->attributes.contains("value_float")) {
    return Tensor::of<float>({}, {constant->attributes.find<float>("value_float").value()});
  }
  if (constant != nullptr) {
    return constant->attributes.find<Tensor>("value");
  }
  return id == kNoValue ? std::nullopt : graph.values[id].constant;
}

std::vector<const Node*> readers_of(const Graph& graph, ValueId id) {
  std::vector<const Node*> readers;
  for (const Node& node : graph.nodes) {
    if (id != kNoValue && std::ranges::count(node.operands(), id) != 0) {
      readers.push_back(&node);
    }
  }
  return readers;
}

Editor::Editor(const Graph& graph, const ElementTypes& types, int opset,
               std::set<std::string>& names)
    : graph_(graph), types_(types), opset_(opset), names_(names) {
  for (const Node& node : graph.nodes) {
    specs_.push_back(spec_of(graph, node));
  }
}

void Editor::replace(const Node& node, const std::string& op_type, std::vector<std::string> inputs,
                     Attributes attributes) {
  spec(node) = {op_type, std::move(inputs), spec(node).outputs, std::move(attributes),
                opset_,  node.name};
}

std::string Editor::add(const std::string& op_type, std::vector<std::string> inputs,
                        Attributes attributes) {
  std::string output = new_name(op_type);
  define(output, op_type, std::move(inputs), std::move(attributes));
  return output;
}

void Editor::define(const std::string& output, const std::string& op_type,
                    std::vector<std::string> inputs, Attributes attributes) {
  added_.push_back({op_type, std::move(inputs), {output}, std::move(attributes), opset_});
}

std::string Editor::constant(Tensor tensor, std::string_view role) {
  std::string name = new_name(role);
  builder_.add_initializer(name, std::move(tensor));
  return name;
}

std::string Editor::scalar(double number, ElementType type) {
  return constant(numerics::cast(Tensor::of<double>({}, {number}), type));
}

std::string Editor::new_name(std::string_view role) {
  std::string name = message("{}_{}", stem_, role);
  for (int number = 2; !names_.insert(name).second; ++number) {
    name = message("{}_{}_{}", stem_, role, number);
  }
  return name;
}

GraphBuilder Editor::finish() && {
  std::set<std::string> kept;
  const auto keep = [&](const std::vector<std::string>& names) {
    kept.insert(names.begin(), names.end());
  };
  keep(graph_.names_of(graph_.inputs));
  keep(graph_.names_of(graph_.outputs));
  for (std::vector<NodeSpec>* list : {&specs_, &added_}) {
    for (NodeSpec& node : *list) {
      if (node.op_type.empty()) {
        continue;
      }
      keep(node.inputs);
      for (const auto& [name, body] : node.attributes.subgraphs()) {
        keep(body->names_of(body->captures));
      }
      builder_.add_node(std::move(node));
    }
  }
  for (const ValueId input : graph_.inputs) {
    builder_.add_input(graph_.values[input]);
  }
  for (const GraphValue& value : graph_.values) {
    if (value.constant && kept.contains(value.name)) {
      builder_.add_initializer(value.name, *value.constant);
    }
  }
  for (const ValueId output : graph_.outputs) {
    builder_.add_output(graph_.values[output]);
  }
  return std::move(builder_);
}

}  // namespace samebit::diagnose
