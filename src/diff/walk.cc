#include "diff/walk.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/format.h"
#include "base/memory.h"
#include "base/type_set.h"
#include "numerics/cast.h"
#include "runtime/engine.h"

namespace samebit::diagnose {
namespace {

constexpr int kApplyOpset = 21;
/// Running any node takes about as long as handling this many bytes.
constexpr std::uint64_t kBytesForANode = 100'000;

std::vector<const Node*> dequantizers_of(const Site& site) {
  std::vector<const Node*> found;
  for (std::size_t index = 0; index < 3 && site.is_any({"MatMul", "Gemm", "Conv"}); ++index) {
    if (const Node* node = producer_of(*site.graph, site.node->input(index), "DequantizeLinear")) {
      found.push_back(node);
    } else if (index < 2) {
      return {};
    }
  }
  return found;
}

/// Absent if one of them is neither in `values` nor an initializer.
std::optional<ValueList> operands_of(const Site& site, const Values& values) {
  const Graph& graph = *site.graph;
  ValueList operands;
  for (const ValueId id : site.operands()) {
    if (id == kNoValue) {
      operands.emplace_back();
    } else if (const auto found = values.find(graph.values[id].name); found != values.end()) {
      operands.push_back(found->second);
    } else if (const std::optional<Tensor>& constant = graph.values[id].constant) {
      operands.emplace_back(aligned(*constant));
    } else {
      return std::nullopt;
    }
  }
  return operands;
}

std::vector<std::string> names_read_by(const NodeSpec& node) {
  std::vector<std::string> names = node.inputs;
  for (const auto& [name, body] : node.attributes.subgraphs()) {
    std::ranges::move(body->names_of(body->captures), std::back_inserter(names));
  }
  return names;
}

void add_opsets(const NodeSpec& node, Model& model) {
  model.metadata.opsets[node.domain] = node.opset;
  for (const auto& [name, body] : node.attributes.subgraphs()) {
    for_each_site(*body, [&](const Site& inner) {
      model.metadata.opsets[inner.node->domain] = inner.node->opset;
    });
  }
}

Type type_of(const Value& value) {
  const Type floats = Type::tensor(ElementType::kFloat32);
  if (value.is_tensor()) {
    return Type::tensor(value.tensor().type());
  }
  if (value.is_map()) {
    return {Type::Kind::kMap, value.map().keys.type(), {Type::tensor(value.map().values.type())}};
  }
  // An empty sequence or optional does not say what it would hold.
  if (value.is_none()) {
    return {Type::Kind::kOptional, ElementType::kUndefined, {floats}};
  }
  return {Type::Kind::kSequence,
          ElementType::kUndefined,
          {value.sequence().empty() ? floats : type_of(value.sequence().front())}};
}

ValueInfo declaration_of(const std::string& name, const Value& value) {
  ValueInfo info = {name, type_of(value)};
  if (value.is_tensor()) {
    info.shape.emplace();
    for (const std::int64_t size : value.tensor().shape()) {
      info.shape->push_back({size});
    }
  }
  return info;
}

Value with_floats_as(const Value& value, TypeSet from, ElementType to) {
  return value.is_tensor() && from.contains(value.tensor().type())
             ? numerics::cast(aligned(value.tensor()), to)
             : value;
}

}  // namespace

Values by_name(const std::vector<NamedValue>& named) {
  Values values;
  for (const auto& [name, value] : named) {
    values[name] = value;
  }
  return values;
}

std::vector<std::string> Site::output_names() const {
  std::vector<std::string> names = graph->names_of(node->outputs);
  std::erase(names, "");
  return names;
}

std::string Site::name() const {
  const auto output =
      std::ranges::find_if(node->outputs, [](ValueId id) { return id != kNoValue; });
  return path + (node->name.empty() && output != node->outputs.end() ? graph->values[*output].name
                                                                     : node->name);
}

bool Site::is_any(std::initializer_list<std::string_view> op_types) const {
  return std::ranges::count(op_types, qualified_op_type(*node)) != 0;
}

std::vector<ValueId> Site::operands() const {
  std::vector<ValueId> ids;
  for (const Node* dequantizer : dequantizers) {
    ids.insert(ids.end(), dequantizer->inputs.begin(), dequantizer->inputs.end());
  }
  const std::vector<ValueId> own = node->operands();
  ids.insert(ids.end(), own.begin() + std::ssize(dequantizers), own.end());
  return ids;
}

const Node* producer_of(const Graph& graph, ValueId id, std::string_view op_type) {
  const NodeId producer = id == kNoValue ? kNoNode : graph.values[id].producer;
  return producer != kNoNode && graph.nodes[producer].op_type == op_type ? &graph.nodes[producer]
                                                                         : nullptr;
}

void for_each_site(const Graph& graph, const std::function<void(const Site&)>& visit,
                   const Site& outer) {
  for (const Node& node : graph.nodes) {
    Site site = {&graph, &node, outer.path, outer.root};
    if (outer.root == kNoNode) {
      site.root = static_cast<NodeId>(&node - graph.nodes.data());
      site.dequantizers = dequantizers_of(site);
    }
    visit(site);
    for (const auto& [name, body] : node.attributes.subgraphs()) {
      for_each_site(*body, visit,
                    {.path = message("{}/{}/", site.name(), name), .root = site.root});
    }
  }
}

NodeSpec spec_of(const Graph& graph, const Node& node) {
  NodeSpec spec = {node.op_type, {}, {}, node.attributes, node.opset, node.name, node.domain};
  spec.inputs = graph.names_of(node.inputs);
  spec.outputs = graph.names_of(node.outputs);
  return spec;
}

Excerpt excerpt(const Graph& graph, std::span<const NodeSpec> nodes, const Values& values,
                std::span<const std::string> outputs) {
  std::unordered_map<std::string_view, const Tensor*> initializers;
  for (const GraphValue& value : graph.values) {
    if (value.constant) {
      initializers[value.name] = &*value.constant;
    }
  }
  Excerpt result;
  result.model.metadata.ir_version = 10;
  GraphBuilder builder;
  std::unordered_set<std::string> defined = {""};
  for (const NodeSpec& node : nodes) {
    for (const std::string& name : names_read_by(node)) {
      if (!defined.insert(name).second) {
        continue;
      }
      const auto known = values.find(name);
      if (const auto weight = initializers.find(name); weight != initializers.end()) {
        builder.add_initializer(name,
                                known == values.end() ? *weight->second : known->second.tensor());
      } else {
        builder.add_input(declaration_of(name, values.at(name)));
        result.inputs.push_back({name, known->second});
      }
    }
    defined.insert(node.outputs.begin(), node.outputs.end());
    add_opsets(node, result.model);
    builder.add_node(node);
  }
  for (const std::string& name : outputs) {
    builder.add_output({name});
  }
  result.model.graph = std::move(builder).finish();
  return result;
}

Excerpt excerpt(const Site& site, const ValueList& operands, const Attributes& changes) {
  NodeSpec node = spec_of(*site.graph, *site.node);
  for (const auto& [name, attribute] : changes) {
    node.attributes.set(name, attribute);
  }
  // Only what the node reads, so that the cost does not grow with the graph.
  Graph own;
  Values values;
  const std::vector<ValueId> reads = site.operands();
  for (std::size_t index = 0; index < reads.size(); ++index) {
    if (reads[index] != kNoValue) {
      own.values.push_back(site.graph->values[reads[index]]);
      values.emplace(own.values.back().name, operands[index]);
      // Rule 8 must see the scales, which may have come from Constant nodes.
      if (!site.dequantizers.empty() && reads[index] != reads[0]) {
        own.values.back().constant = operands[index].tensor();
      }
    }
  }
  std::vector<std::string> outputs = node.outputs;
  std::erase(outputs, "");
  std::vector<NodeSpec> nodes;
  for (const Node* dequantizer : std::set(site.dequantizers.begin(), site.dequantizers.end())) {
    nodes.push_back(spec_of(*site.graph, *dequantizer));
  }
  nodes.push_back(std::move(node));
  return excerpt(own, nodes, values, outputs);
}

Calculator::Calculator(const Graph& graph, SessionOptions options)
    : graph_(graph), options_(std::move(options)), observed_(make_observed_graph(graph, options_)) {
  for_each_site(graph, [&](const Site& site) { sites_[site.node] = site; });
}

void Calculator::walk(std::span<const NodeId> nodes, Values& values,
                      const NodeFunction& compute) const {
  const auto observer = [&](const Node& inner, const ValueList& operands) {
    return compute(sites_.at(&inner), operands);
  };
  for (const NodeId id : nodes) {
    const Node& node = graph_.nodes[id];
    const std::optional<ValueList> operands = operands_of(site(id), values);
    if (!operands) {
      continue;
    }
    const ValueList results = is_control_flow(node) ? observed_->observe(node, *operands, observer)
                                                    : compute(site(id), *operands);
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != kNoValue) {
        values[graph_.values[node.outputs[index]].name] = results.at(index);
      }
    }
  }
}

void Calculator::walk(std::span<const NodeId> nodes, Values& values) const {
  walk(nodes, values,
       [&](const Site& site, const ValueList& operands) { return run(site, operands); });
}

bool Calculator::advance(NodeId id, Values& values) const {
  const std::vector<std::string> names = site(id).output_names();
  for (const std::string& name : names) {
    values.erase(name);
  }
  try {
    walk({&id, 1}, values);
  } catch (const Error&) {
    return false;
  }
  return std::ranges::all_of(names, [&](const auto& name) { return values.contains(name); });
}

ValueList Calculator::run(const Site& site, const ValueList& operands,
                          const Attributes& changes) const {
  const bool is_as_lowered = changes.begin() == changes.end() && site.dequantizers.empty();
  std::optional<ValueList> results =
      is_as_lowered ? observed_->compute(*site.node, operands) : std::nullopt;
  // A model of its own is compiled for each run, and packs its weights again.
  const std::uint64_t passes = results ? 1 : 3;
  if (!results) {
    results = run_as_model(site, operands, changes);
  }
  bytes_handled_ += kBytesForANode;
  for (const ValueList* values : {&operands, &std::as_const(*results)}) {
    for (const Value& value : *values) {
      bytes_handled_ += value.is_tensor() ? passes * value.tensor().byte_size() : 0;
    }
  }
  return std::move(*results);
}

ValueList Calculator::run_as_model(const Site& site, const ValueList& operands,
                                   const Attributes& changes) const {
  auto [model, inputs] = excerpt(site, operands, changes);
  ValueList results = Engine(std::move(model), options_).run(inputs, {}, {});
  for (std::size_t index = 0; index < site.node->outputs.size(); ++index) {
    if (site.node->outputs[index] == kNoValue) {
      results.emplace(results.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  return results;
}

ValueList Calculator::run_precisely(const Site& site, const ValueList& operands) const {
  using enum ElementType;
  const auto all_as = [](ValueList values, TypeSet from, ElementType to) {
    for (Value& value : values) {
      value = with_floats_as(value, from, to);
    }
    return values;
  };
  const TypeSet narrow = kHalfTypes | TypeSet{kFloat32};
  const ValueList wide = all_as(operands, narrow, kFloat64);
  Attributes changes;
  if (site.is("Cast") && site.node->opset > 1 &&
      site.node->attributes.find<std::int64_t>("to") == static_cast<int>(kFloat32)) {
    changes.set("to", static_cast<std::int64_t>(kFloat64));
  }
  try {
    return all_as(run(site, wide, changes), narrow, kFloat64);
  } catch (const Error&) {
    return all_as(run(site, all_as(wide, {kFloat64}, kFloat32)), narrow, kFloat64);
  }
}

Value Calculator::apply(const std::string& op_type, const ValueList& inputs,
                        Attributes attributes) const {
  NodeSpec node = {op_type, {}, {"result"}, std::move(attributes), kApplyOpset};
  Values values;
  for (const Value& input : inputs) {
    node.inputs.push_back(input.is_none() ? "" : std::to_string(node.inputs.size()));
    values[node.inputs.back()] = input;
  }
  // All but the first are weights, without which integer products have no tuned kernels.
  Graph weights;
  for (std::size_t index = 1; index < inputs.size(); ++index) {
    if (inputs[index].is_tensor()) {
      weights.values.push_back({{node.inputs[index]}, inputs[index].tensor()});
    }
  }
  auto [model, given] = excerpt(weights, {&node, 1}, values, node.outputs);
  return Engine(std::move(model), options_).run(given, {}, {})[0];
}

}  // namespace samebit::diagnose
