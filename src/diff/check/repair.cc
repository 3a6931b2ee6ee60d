#include "diff/check/repair.h"

#include <algorithm>
#include <set>

#include "base/format.h"

#include "diff/check/check.h"
#include "formats/source.h"
#include "lower/lower.h"
#include "runtime/environment.h"

namespace samebit::diagnose {
namespace {

constexpr int kFirstOpsetWithMod = 10;

/// The same numbers, each 128 higher. With a zero point that moves too, nothing changes.
Tensor as_unsigned(const Tensor& bytes) {
  Tensor result(ElementType::kUInt8, bytes.shape());
  std::ranges::transform(bytes.elements<std::int8_t>(), result.elements<std::uint8_t>().begin(),
                         [](std::int8_t byte) { return static_cast<std::uint8_t>(byte + 128); });
  return result;
}

class Rewriter {
 public:
  Rewriter(const Graph& graph, Cause cause, const std::vector<std::string>& wanted)
      : cause_(cause), wanted_(wanted.begin(), wanted.end()) {
    for_each_site(graph, [&](const Site& site) {
      if (site.node == &site.graph->nodes.front()) {
        std::ranges::for_each(site.graph->values,
                              [&](const auto& value) { names_.insert(value.name); });
      }
    });
  }

  GraphBuilder rewrite(const Graph& graph, const std::string& path) {
    GraphBuilder builder;
    std::vector<NodeSpec> specs;
    for (const Node& node : graph.nodes) {
      specs.push_back(spec_of(graph, node));
    }
    for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
      const Site site = {&graph, &graph.nodes[id], path};
      for (const auto& [name, body] : site.node->attributes.subgraphs()) {
        specs[id].attributes.set(
            name, rewrite(*body, message("{}/{}/", site.name(), name)).finish_subgraph());
      }
      if (wanted_.contains(site.name())) {
        cause_ == Cause::kFloorDivision ? round_down(site, id, specs)
                                        : store_unsigned(site, specs, builder);
        changed.push_back(site.name());
      }
    }
    std::set<std::string> read;
    for (NodeSpec& spec : specs) {
      read.insert(spec.inputs.begin(), spec.inputs.end());
      builder.add_node(std::move(spec));
    }
    add_interface(graph, read, builder);
    return builder;
  }

  std::vector<std::string> changed;

 private:
  /// Leaves out the initializers that only repaired nodes read.
  static void add_interface(const Graph& graph, const std::set<std::string>& read,
                            GraphBuilder& builder) {
    std::set<ValueId> kept(graph.inputs.begin(), graph.inputs.end());
    kept.insert(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : graph.nodes) {
      kept.insert(node.captures.begin(), node.captures.end());
    }
    for (const ValueId input : graph.inputs) {
      builder.add_input(graph.values[input]);
    }
    for (ValueId id = 0; std::cmp_less(id, graph.values.size()); ++id) {
      if (const GraphValue& value = graph.values[id];
          value.constant && (kept.contains(id) || read.contains(value.name))) {
        builder.add_initializer(value.name, *value.constant);
      }
    }
    for (const ValueId output : graph.outputs) {
      builder.add_output(graph.values[output]);
    }
  }

  std::string new_name(std::string name) {
    while (!names_.insert(name).second) {
      name += '_';
    }
    return name;
  }

  /// (a - a mod b) / b, where the remainder has the divisor's sign.
  void round_down(const Site& site, std::size_t id, std::vector<NodeSpec>& specs) {
    if (!site.is("Div") || site.node->opset < kFirstOpsetWithMod) {
      fail(ErrorCode::kInvalidArgument, "node {} is no Div of opset {} or later",
           quote(site.name()), kFirstOpsetWithMod);
    }
    const NodeSpec division = specs[id];
    const std::string remainder = new_name(division.outputs[0] + "_remainder");
    specs[id].inputs[0] = new_name(division.outputs[0] + "_multiple");
    specs.push_back({"Mod", division.inputs, {remainder}, {}, division.opset});
    specs.push_back(
        {"Sub", {division.inputs[0], remainder}, {specs[id].inputs[0]}, {}, division.opset});
  }

  void store_unsigned(const Site& site, std::vector<NodeSpec>& specs, GraphBuilder& builder) {
    const std::optional<WeightInput> input = find_weight_input(site);
    const ValueId zero_id = input ? input->node->input(input->zero_point) : kNoValue;
    std::optional<Tensor> zero = find_constant(*site.graph, zero_id);
    if (!input || (zero_id != kNoValue && !zero)) {
      fail(ErrorCode::kInvalidArgument, "node {} is no product with constant int8 weights",
           quote(site.name()));
    }
    if (!zero) {
      // A DequantizeLinear's must have the shape of its scale.
      const auto scale = input->node == site.node
                             ? std::nullopt
                             : find_constant(*site.graph, input->node->input(1));
      zero.emplace(ElementType::kInt8, scale ? scale->shape() : Shape());
      std::ranges::fill(zero->elements<std::int8_t>(), 0);
    }
    NodeSpec& spec = specs[input->node - site.graph->nodes.data()];
    const GraphValue& weights = site.graph->values[input->node->inputs[input->weights]];
    if (spec.inputs[input->weights] != weights.name) {
      return;  // Another product shares them.
    }
    spec.inputs.resize(std::max(spec.inputs.size(), input->zero_point + 1));
    spec.inputs[input->weights] = new_name(weights.name + "_uint8");
    spec.inputs[input->zero_point] = new_name(weights.name + "_uint8_zero_point");
    builder.add_initializer(
        spec.inputs[input->weights],
        as_unsigned(find_constant(*site.graph, input->node->inputs[input->weights]).value()));
    builder.add_initializer(spec.inputs[input->zero_point], as_unsigned(*zero));
  }

  Cause cause_;
  std::set<std::string> wanted_;
  std::set<std::string> names_;
};

}  // namespace

Repair repair(const Model& model, const Diagnosis& diagnosis, const std::string& cause_name,
              std::vector<std::string> nodes) {
  const Cause cause =
      cause_name == name_of(Cause::kFloorDivision) ? Cause::kFloorDivision : Cause::kInt8Saturation;
  if (cause_name != name_of(cause)) {
    fail(ErrorCode::kInvalidArgument,
         "only int8-saturation and floor-division can be fixed, not {}", quote(cause_name));
  }
  if (nodes.empty()) {
    for (const Finding& finding : diagnosis.findings) {
      if (finding.cause == cause) {
        nodes.push_back(finding.node);
      }
    }
  }
  if (nodes.empty()) {
    fail(ErrorCode::kInvalidArgument,
         "no node is found with {}; give data that shows it, or name the nodes", cause_name);
  }
  Rewriter rewriter(model.graph, cause, nodes);
  Repair result = {{rewriter.rewrite(model.graph, "").finish(), model.metadata}, rewriter.changed};
  for (const std::string& name : nodes) {
    if (std::ranges::count(result.nodes, name) == 0) {
      fail(ErrorCode::kInvalidArgument, "the model has no node {}", quote(name));
    }
  }
  formats::within("the repaired model would be invalid",
                  [&] { lower(result.model.graph, Environment::shared()->registry); });
  return result;
}

}  // namespace samebit::diagnose
