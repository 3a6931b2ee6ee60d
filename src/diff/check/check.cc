#include "diff/check/check.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/float_mode.h"
#include "base/format.h"
#include "base/strides.h"
#include "formats/elements.h"
#include "runtime/engine.h"

namespace samebit::diagnose {
namespace {

template <class Test>
std::int64_t count_floats(const ValueList& values, const Test& test) {
  std::int64_t count = 0;
  for (const Value& value : values) {
    const bool is_float = value.is_tensor() && formats::is_float(value.tensor().type());
    for (std::int64_t index = 0; is_float && index < value.tensor().size(); ++index) {
      count += test(formats::number_at(value.tensor(), index)) ? 1 : 0;
    }
  }
  return count;
}

/// Neighbours along the axis whose sum, times the largest activation, passes 16 bits.
std::int64_t count_risky_pairs(const Tensor& weights, std::size_t axis) {
  const std::span numbers = weights.elements<std::int8_t>();
  const std::int64_t step = row_major_strides(weights.shape())[axis];
  const std::int64_t length = weights.shape()[axis];
  std::int64_t count = 0;
  for (std::int64_t index = 0; index < weights.size(); ++index) {
    const std::int64_t place = index / step % length;
    count += place % 2 == 0 && place + 1 < length &&
                     std::abs(numbers[index] + numbers[index + step]) > 128
                 ? 1
                 : 0;
  }
  return count;
}

const Node* producer_of(const Graph& graph, ValueId id, std::string_view op_type) {
  const NodeId producer = id == kNoValue ? kNoNode : graph.values[id].producer;
  return producer != kNoNode && graph.nodes[producer].op_type == op_type ? &graph.nodes[producer]
                                                                         : nullptr;
}

class Checker {
 public:
  Checker(const Model& model, const SessionOptions& options)
      : graph_(model.graph), calculator_(model.graph, options) {}

  void look_at_graph() {
    for_each_site(graph_, [&](const Site& site) {
      places_[site.node] = places_.size();
      look_at_weights(site);
      const bool trains =
          site.is("BatchNormalization") &&
          site.node->attributes.find<std::int64_t>("training_mode").value_or(0) != 0;
      if (trains || site.node->op_type.starts_with("DynamicQuantize") ||
          site.is("com.microsoft.QAttention")) {
        report(site, Cause::kBatchCoupling,
               trains ? "It normalises by the statistics of the whole batch."
                      : "It takes one quantization scale from the whole batch.");
      }
      // This is how exporters write a division that rounds up.
      const auto is_negated = [&](ValueId id) {
        return producer_of(*site.graph, id, "Neg") != nullptr;
      };
      if (site.is("Div") && std::ranges::any_of(site.node->inputs, is_negated) &&
          std::ranges::any_of(site.node->inputs, [&](ValueId id) {
            const std::optional<Tensor> constant = find_constant(*site.graph, id);
            return constant && !formats::is_float(constant->type());
          })) {
        report(site, Cause::kFloorDivision,
               "It divides a negated integer, and rounds toward zero.");
      }
    });
  }

  /// With no inputs, only nodes of constants run.
  void look_at_run(const Inputs& inputs) {
    Values values = by_name(inputs);
    std::vector<NodeId> nodes(graph_.nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    calculator_.walk(graph_, nodes, values, [&](const Site& site, const ValueList& operands) {
      ValueList results = calculator_.run(site, operands);
      look_at_integers(site, operands);
      look_at_floats(site, operands, results);
      return results;
    });
  }

  std::vector<Finding> findings() && {
    std::vector<Finding> list;
    for (auto& [key, finding] : findings_) {
      const auto counts = saturations_.find(key.first);
      if (finding.cause == Cause::kInt8Saturation && counts != saturations_.end()) {
        finding.detail += message(" On this data, {} of {} sums of two products do.",
                                  counts->second.saturated, counts->second.pairs);
      }
      list.push_back(std::move(finding));
    }
    return list;
  }

 private:
  /// Evidence from data comes later, and replaces a suspicion from the graph.
  void report(const Site& site, Cause cause, std::string detail) {
    findings_.insert_or_assign({places_.at(site.node), cause},
                               make_finding(site, cause, std::move(detail)));
  }

  void look_at_weights(const Site& site) {
    const std::optional<WeightInput> input = find_weight_input(site);
    if (!input) {
      return;
    }
    const Tensor weights = find_constant(*site.graph, input->node->inputs[input->weights]).value();
    if (const std::int64_t risky = count_risky_pairs(weights, input->depth_axis); risky > 0) {
      report(site, Cause::kInt8Saturation,
             message("{} of its {} pairs of weights can saturate on AVX2.", risky,
                     weights.size() / 2));
    }
  }

  void look_at_integers(const Site& site, const ValueList& operands) {
    if (site.is_any({"MatMulInteger", "QLinearMatMul"})) {
      const Value& weights = operands[site.is("MatMulInteger") ? 1 : 3];
      if (const auto found = find_saturation(operands[0].tensor(), weights.tensor())) {
        saturations_[places_.at(site.node)].pairs += found->pairs;
        saturations_[places_.at(site.node)].saturated += found->saturated;
        if (found->saturated > 0 &&
            !findings_.contains({places_.at(site.node), Cause::kInt8Saturation})) {
          report(site, Cause::kInt8Saturation, "Its operands can saturate on AVX2.");
        }
      }
    }
    if (const std::optional<Tensor> marks = find_negative_fractions(site, operands, calculator_)) {
      std::int64_t count = 0;
      for (std::int64_t index = 0; index < marks->size(); ++index) {
        count += formats::number_at(*marks, index) == 0 ? 0 : 1;
      }
      if (count > 0) {
        report(site, Cause::kFloorDivision,
               message("{} of its {} quotients are negative and not whole.", count, marks->size()));
      }
    }
    if (const std::vector<std::int64_t> places = find_out_of_range(site, operands);
        !places.empty()) {
      report(
          site, Cause::kCastOutOfRange,
          message("{} of its {} numbers do not fit the integer type, such as {}.", places.size(),
                  operands[0].tensor().size(), formats::text_at(operands[0].tensor(), places[0])));
    }
  }

  void look_at_floats(const Site& site, const ValueList& operands, const ValueList& results) {
    if (site.is_any({"Constant", "ConstantOfShape"})) {
      return;
    }
    const auto is_infinite = [](double number) { return std::isinf(number); };
    const auto is_nan = [](double number) { return std::isnan(number); };
    const bool is_half =
        results[0].is_tensor() && results[0].tensor().type() == ElementType::kFloat16;
    if (const std::int64_t count = is_half ? count_floats(results, is_infinite) : 0;
        count > 0 && count_floats(operands, is_infinite) == 0 &&
        (site.is_any({"Cast", "CastLike"}) ||
         count_floats(calculator_.run_precisely(site, operands), is_infinite) < count)) {
      report(site, Cause::kFloat16Overflow,
             message("{} of its results are beyond float16's 65504.", count));
    }
    if (const std::int64_t count = has_met_nan_ ? 0 : count_floats(results, is_nan);
        count > 0 && count_floats(operands, is_nan) == 0) {
      has_met_nan_ = true;
      report(site, Cause::kNan,
             message("It is the first node to make a NaN, in {} of its results.", count));
    }
  }

  const Graph& graph_;
  Calculator calculator_;
  std::map<const Node*, std::size_t> places_;
  std::map<std::pair<std::size_t, Cause>, Finding> findings_;
  std::map<std::size_t, Saturation> saturations_;
  bool has_met_nan_ = false;
};

}  // namespace

std::optional<Tensor> find_constant(const Graph& graph, ValueId id) {
  const Node* constant = producer_of(graph, id, "Constant");
  if (constant != nullptr && constant->attributes.contains("value_int")) {
    return Tensor::of<std::int64_t>({},
                                    {constant->attributes.find<std::int64_t>("value_int").value()});
  }
  if (constant != nullptr) {
    return constant->attributes.find<Tensor>("value");
  }
  return id == kNoValue ? std::nullopt : graph.values[id].constant;
}

std::optional<WeightInput> find_weight_input(const Site& site) {
  const Node& node = *site.node;
  std::optional<WeightInput> input;
  if (site.is_any({"MatMulInteger", "ConvInteger", "com.microsoft.DynamicQuantizeMatMul"})) {
    input = {&node, 1, 3};
  } else if (site.is_any({"QLinearMatMul", "QLinearConv", "com.microsoft.QLinearConv",
                          "com.microsoft.QGemm"})) {
    input = {&node, 3, 5};
  } else if (site.is("com.microsoft.MatMulIntegerToFloat")) {
    input = {&node, 1, 5};
  } else if (const Node* weights = producer_of(*site.graph, node.input(1), "DequantizeLinear");
             weights != nullptr && site.is_any({"MatMul", "Gemm", "Conv"}) &&
             producer_of(*site.graph, node.input(0), "DequantizeLinear") != nullptr) {
    input = {weights, 0, 2};
  }
  const std::optional<Tensor> weights =
      input ? find_constant(*site.graph, input->node->input(input->weights)) : std::nullopt;
  if (!weights || weights->type() != ElementType::kInt8 || weights->rank() < 2) {
    return std::nullopt;
  }
  const bool is_by_rows = node.op_type.find("Conv") != std::string::npos ||
                          node.attributes.find<std::int64_t>("transB").value_or(0) != 0;
  input->depth_axis = is_by_rows ? 1 : weights->rank() - 2;
  return input;
}

Diagnosis check(const Model& model, const std::vector<Inputs>& samples,
                const SessionOptions& options) {
  const StandardFloatMode mode;
  // Faults of the model or its inputs get the usual messages.
  const Engine engine(model, options);
  for (const Inputs& inputs : samples) {
    engine.run(inputs, {}, {});
  }
  Checker checker(model, options);
  checker.look_at_graph();
  for (const Inputs& inputs : samples.empty() ? std::vector<Inputs>(1) : samples) {
    checker.look_at_run(inputs);
  }
  return {
      .model = model.path, .samples = samples.size(), .findings = std::move(checker).findings()};
}

}  // namespace samebit::diagnose
