#include "diff/check/repair.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.h"
#include "diff/check/atan2.h"
#include "diff/check/check.h"
#include "diff/check/row_scales.h"
#include "diff/report/remedies.h"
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

/// (a - a mod b) / b, where the remainder has the divisor's sign.
void round_down(const Site& site, Editor& editor) {
  if (!site.is("Div") || site.node->opset < kFirstOpsetWithMod) {
    fail(ErrorCode::kInvalidArgument, "node {} is no Div of opset {} or later", quote(site.name()),
         kFirstOpsetWithMod);
  }
  std::vector<std::string>& inputs = editor.spec(*site.node).inputs;
  inputs[0] = editor.add("Sub", {inputs[0], editor.add("Mod", inputs)});
}

void store_unsigned(const Site& site, Editor& editor) {
  const std::optional<WeightInput> input = find_weight_input(site);
  const ValueId zero_id = input ? input->node->input(input->zero_point) : kNoValue;
  std::optional<Tensor> zero = find_constant(*site.graph, zero_id);
  if (!input || (zero_id != kNoValue && !zero) || multiplies_signed_bytes(site, editor.types())) {
    fail(ErrorCode::kInvalidArgument, "node {} is no product of uint8 by constant int8 weights",
         quote(site.name()));
  }
  if (!zero) {
    // A DequantizeLinear's must have the shape of its scale.
    const auto scale =
        input->node == site.node ? std::nullopt : find_constant(*site.graph, input->node->input(1));
    zero.emplace(ElementType::kInt8, scale ? scale->shape() : Shape());
    std::ranges::fill(zero->elements<std::int8_t>(), 0);
  }
  std::vector<std::string>& inputs = editor.spec(*input->node).inputs;
  const ValueId weights = input->node->inputs[input->weights];
  if (inputs[input->weights] != editor.name_of(weights)) {
    return;  // Another product shares them.
  }
  editor.name_after(editor.name_of(weights));
  inputs.resize(std::max(inputs.size(), input->zero_point + 1));
  inputs[input->weights] =
      editor.constant(as_unsigned(find_constant(*site.graph, weights).value()), "uint8");
  inputs[input->zero_point] = editor.constant(as_unsigned(*zero), "uint8_zero_point");
}

using RepairNode = void (*)(const Site&, Editor&);

constexpr auto kRepairs = std::to_array<std::pair<Cause, RepairNode>>({
    {Cause::kInt8Saturation, store_unsigned},
    {Cause::kFloorDivision, round_down},
    {Cause::kAtan2AtZero, repair_atan2},
    {Cause::kBatchCoupling, give_rows_their_own_scales},
});

class Rewriter {
 public:
  Rewriter(const Model& model, RepairNode repair_node, const std::vector<std::string>& wanted)
      : types_(model.graph), repair_node_(repair_node), wanted_(wanted.begin(), wanted.end()) {
    const auto standard = model.metadata.opsets.find("");
    opset_ = standard == model.metadata.opsets.end() ? 0 : standard->second;
    for_each_site(model.graph, [&](const Site& site) {
      if (site.node == &site.graph->nodes.front()) {
        std::ranges::for_each(site.graph->values,
                              [&](const auto& value) { names_.insert(value.name); });
      }
    });
  }

  GraphBuilder rewrite(const Graph& graph, const std::string& path) {
    Editor editor(graph, types_, opset_, names_);
    for (const Node& node : graph.nodes) {
      const Site site = {&graph, &node, path};
      for (const auto& [name, body] : node.attributes.subgraphs()) {
        editor.spec(node).attributes.set(
            name, rewrite(*body, message("{}/{}/", site.name(), name)).finish_subgraph());
      }
      if (wanted_.contains(site.name())) {
        editor.name_after(editor.name_of(node.output(0)));
        repair_node_(site, editor);
        changed.push_back(site.name());
      }
    }
    return std::move(editor).finish();
  }

  std::vector<std::string> changed;

 private:
  ElementTypes types_;
  RepairNode repair_node_;
  int opset_;
  std::set<std::string> wanted_;
  std::set<std::string> names_;
};

}  // namespace

Repair repair(const Model& model, const Diagnosis& diagnosis, const std::string& cause_name,
              std::vector<std::string> nodes) {
  const auto known =
      std::ranges::find(kRepairs, cause_name, [](const auto& x) { return name_of(x.first); });
  if (known == kRepairs.end()) {
    fail(ErrorCode::kInvalidArgument,
         "only int8-saturation, floor-division, atan2-at-zero and batch-coupling can be fixed, not "
         "{}",
         quote(cause_name));
  }
  const auto [cause, repair_node] = *known;
  if (nodes.empty()) {
    for (const Finding& finding : diagnosis.findings) {
      if (finding.cause == cause && (finding.has_repair || cause == Cause::kBatchCoupling)) {
        nodes.push_back(finding.node);
      }
    }
  }
  if (nodes.empty()) {
    fail(ErrorCode::kInvalidArgument,
         "no node is found with {}; give data that shows it, or name the nodes", cause_name);
  }
  Rewriter rewriter(model, repair_node, nodes);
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
