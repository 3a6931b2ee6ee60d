#include "diff/walk.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/format.h"
#include "base/memory.h"
#include "base/type_set.h"
#include "numerics/cast.h"
#include "runtime/engine.h"

namespace samebit::diagnose {
namespace {

constexpr int kApplyOpset = 21;

/// The nodes that walk() goes into.
class ControlFlow {
 public:
  ControlFlow(const Site& site, const ValueList& operands, const Step& step)
      : site_(site), node_(*site.node), operands_(operands), step_(step) {}

  /// Absent for any other node, and for a loop without trips, which says too little of its outputs.
  std::optional<ValueList> run() const {
    if (site_.is("If")) {
      return run_body(is_true(operands_.at(0)) ? "then_branch" : "else_branch", {});
    }
    if (site_.is("Loop")) {
      return run_loop();
    }
    const bool is_plain = std::distance(node_.attributes.begin(), node_.attributes.end()) == 2;
    return site_.is("Scan") && node_.opset > 8 && is_plain ? run_scan() : std::nullopt;
  }

 private:
  static bool is_true(const Value& flag) { return flag.tensor().elements<bool>()[0]; }

  ValueList run_body(const std::string& attribute, const ValueList& inputs) const {
    const Subgraph body = node_.attributes.find<Subgraph>(attribute).value();
    Values values;
    for (std::size_t index = 0; index < node_.captures.size(); ++index) {
      values[site_.graph->values[node_.captures[index]].name] =
          operands_[node_.inputs.size() + index];
    }
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      values[body->values[body->inputs.at(index)].name] = inputs[index];
    }
    std::vector<NodeId> nodes(body->nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    walk(*body, nodes, values, step_, message("{}/{}/", site_.name(), attribute));
    ValueList outputs;
    for (const ValueId output : body->outputs) {
      outputs.push_back(find_value(*body, output, values).value());
    }
    return outputs;
  }

  /// Takes the new state from the front of `results`, and adds the rest to `scans`.
  static void keep(std::span<const Value> results, ValueList& state,
                   std::vector<ValueList>& scans) {
    scans.resize(results.size() - state.size());
    for (std::size_t index = 0; index < results.size(); ++index) {
      (index < state.size() ? state[index] : scans[index - state.size()].emplace_back()) =
          results[index];
    }
  }

  ValueList finish(ValueList state, const std::vector<ValueList>& scans) const {
    for (const ValueList& items : scans) {
      state.push_back(
          mover_.apply("ConcatFromSequence", {Value(items)}, {{"axis", 0}, {"new_axis", 1}}));
    }
    return state;
  }

  std::optional<ValueList> run_loop() const {
    const Value& limit = operands_.at(0);
    const bool has_condition = !operands_.at(1).is_none();
    Value condition = has_condition ? operands_[1] : Tensor::of<bool>({}, {true});
    ValueList state(operands_.begin() + 2, operands_.begin() + std::ssize(node_.inputs));
    std::vector<ValueList> scans;
    std::int64_t trip = 0;
    for (; (limit.is_none() || trip < limit.tensor().elements<std::int64_t>()[0]) &&
           (!has_condition || is_true(condition));
         ++trip) {
      ValueList inputs = {Tensor::of<std::int64_t>({}, {trip}), condition};
      inputs.insert(inputs.end(), state.begin(), state.end());
      const ValueList results = run_body("body", inputs);
      condition = results.at(0);
      keep(std::span(results).subspan(1), state, scans);
    }
    return trip == 0 ? std::nullopt : std::optional(finish(std::move(state), scans));
  }

  std::optional<ValueList> run_scan() const {
    const auto end = operands_.begin() + std::ssize(node_.inputs);
    const auto scanned = end - node_.attributes.find<std::int64_t>("num_scan_inputs").value();
    ValueList state(operands_.begin(), scanned);
    std::vector<ValueList> scans;
    const std::int64_t trips = scanned->tensor().shape()[0];
    for (std::int64_t trip = 0; trip < trips; ++trip) {
      ValueList inputs = state;
      std::for_each(scanned, end, [&](const Value& whole) {
        inputs.push_back(mover_.apply("Gather", {whole, Tensor::of<std::int64_t>({}, {trip})}));
      });
      keep(run_body("body", inputs), state, scans);
    }
    return trips == 0 ? std::nullopt : std::optional(finish(std::move(state), scans));
  }

  const Site& site_;
  const Node& node_;
  const ValueList& operands_;
  const Step& step_;
  Calculator mover_{{.backend = "reference", .threads = 1}};
};

std::optional<ValueList> operands_of(const Graph& graph, const Node& node, const Values& values) {
  ValueList operands;
  for (const std::vector<ValueId>* list : {&node.inputs, &node.captures}) {
    for (const ValueId id : *list) {
      const std::optional<Value> value = id == kNoValue ? Value() : find_value(graph, id, values);
      if (!value) {
        return std::nullopt;
      }
      operands.push_back(*value);
    }
  }
  return operands;
}

std::vector<std::string> names_read_by(const NodeSpec& node) {
  std::vector<std::string> names = node.inputs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* body = std::get_if<Subgraph>(&attribute)) {
      for (const ValueId capture : (*body)->captures) {
        names.push_back((*body)->values[capture].name);
      }
    }
  }
  return names;
}

void add_opsets(const NodeSpec& node, Model& model) {
  model.metadata.opsets[node.domain] = node.opset;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* body = std::get_if<Subgraph>(&attribute)) {
      for_each_site(**body, [&](const Site& inner) {
        model.metadata.opsets[inner.node->domain] = inner.node->opset;
      });
    }
  }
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

std::string Site::name() const {
  const auto output =
      std::ranges::find_if(node->outputs, [](ValueId id) { return id != kNoValue; });
  return path + (node->name.empty() && output != node->outputs.end() ? graph->values[*output].name
                                                                     : node->name);
}

bool Site::is_any(std::initializer_list<std::string_view> op_types) const {
  return std::ranges::count(op_types, qualified_op_type(*node)) != 0;
}

std::optional<Value> find_value(const Graph& graph, ValueId id, const Values& values) {
  const GraphValue& value = graph.values[id];
  if (const auto found = values.find(value.name); found != values.end()) {
    return found->second;
  }
  return value.constant ? std::optional<Value>(aligned(*value.constant)) : std::nullopt;
}

void walk(const Graph& graph, std::span<const NodeId> nodes, Values& values, const Step& step,
          const std::string& path) {
  for (const NodeId id : nodes) {
    const Site site = {&graph, &graph.nodes[id], path};
    const std::optional<ValueList> operands = operands_of(graph, *site.node, values);
    if (!operands) {
      continue;
    }
    std::optional<ValueList> results = ControlFlow(site, *operands, step).run();
    if (!results) {
      results = step(site, *operands);
    }
    for (std::size_t index = 0; index < site.node->outputs.size(); ++index) {
      if (const ValueId output = site.node->outputs[index]; output != kNoValue) {
        values[graph.values[output].name] = results->at(index);
      }
    }
  }
}

void for_each_site(const Graph& graph, const std::function<void(const Site&)>& visit,
                   const std::string& path) {
  for (const Node& node : graph.nodes) {
    const Site site = {&graph, &node, path};
    visit(site);
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* body = std::get_if<Subgraph>(&attribute)) {
        for_each_site(**body, visit, message("{}/{}/", site.name(), name));
      }
    }
  }
}

NodeSpec spec_of(const Graph& graph, const Node& node) {
  NodeSpec spec = {node.op_type, {}, {}, node.attributes, node.opset, node.name, node.domain};
  const auto name = [&](ValueId id) { return id == kNoValue ? "" : graph.values[id].name; };
  std::ranges::transform(node.inputs, std::back_inserter(spec.inputs), name);
  std::ranges::transform(node.outputs, std::back_inserter(spec.outputs), name);
  return spec;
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
  std::vector<ValueId> reads = site.node->inputs;
  reads.insert(reads.end(), site.node->captures.begin(), site.node->captures.end());
  for (std::size_t index = 0; index < reads.size(); ++index) {
    if (reads[index] != kNoValue) {
      own.values.push_back(site.graph->values[reads[index]]);
      values.emplace(own.values.back().name, operands[index]);
    }
  }
  std::vector<std::string> outputs = node.outputs;
  std::erase(outputs, "");
  return excerpt(own, {&node, 1}, values, outputs);
}

ValueList Calculator::run(const Site& site, const ValueList& operands,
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
  auto [model, given] = excerpt(Graph(), {&node, 1}, values, node.outputs);
  return Engine(std::move(model), options_).run(given, {}, {})[0];
}

}  // namespace samebit::diagnose
