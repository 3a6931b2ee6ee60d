#include "diff/check/check.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/float_mode.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/type_set.h"
#include "diff/causes/replays.h"
#include "diff/causes/saturation.h"
#include "diff/check/atan2.h"
#include "diff/check/row_scales.h"
#include "formats/elements.h"
#include "lower/lower.h"
#include "runtime/engine.h"
#include "runtime/environment.h"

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

/// Whether the value is Neg of another, or 0 minus it, or it times -1, perhaps cast afterwards.
bool is_negated(const Graph& graph, ValueId id) {
  const auto has_constant = [&](const char* op_type, std::size_t place, double number) {
    const Node* node = producer_of(graph, id, op_type);
    const std::optional<Tensor> constant =
        node == nullptr ? std::nullopt : find_constant(graph, node->input(place));
    return constant && constant->size() == 1 && formats::number_at(aligned(*constant), 0) == number;
  };
  const Node* cast = producer_of(graph, id, "Cast");
  return producer_of(graph, id, "Neg") != nullptr || has_constant("Sub", 0, 0) ||
         has_constant("Mul", 0, -1) || has_constant("Mul", 1, -1) ||
         (cast != nullptr && is_negated(graph, cast->input(0)));
}

/// Exporters that mean a floor follow the Div with a correction by its remainder.
bool is_corrected(const Site& division) {
  return std::ranges::any_of(
      readers_of(*division.graph, division.node->input(0)), [&](const Node* other) {
        return other->op_type == "Mod" && other->inputs == division.node->inputs;
      });
}

constexpr const char* kCustomDetail = "Its code is not samebit's, but comes from a library.";

/// The nodes whose library is missing. Without it, the types of all later values are unknown.
std::vector<Finding> find_missing_libraries(const Graph& graph) {
  const std::vector<std::string> unknown =
      unknown_operators(graph, Environment::shared()->registry);
  std::vector<Finding> findings;
  if (std::ranges::all_of(unknown, has_foreign_domain)) {
    for_each_site(graph, [&](const Site& site) {
      if (std::ranges::binary_search(unknown, qualified_op_type(*site.node))) {
        findings.push_back(make_finding(site, Cause::kCustomOperator, kCustomDetail));
      }
    });
  }
  return findings;
}

class Checker {
 public:
  Checker(const Model& model, const SessionOptions& options)
      : graph_(model.graph), calculator_(model.graph, options) {}

  void look_at_graph() {
    const ElementTypes types(graph_);
    const std::vector<std::string> custom_operators = Environment::shared()->custom_operators;
    for_each_site(graph_, [&](const Site& site) {
      places_[site.node] = places_.size();
      look_at_weights(site, types);
      if (std::ranges::count(custom_operators, qualified_op_type(*site.node)) != 0) {
        report(site, Cause::kCustomOperator, kCustomDetail);
      }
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
      if (site.is("Div") && kSignedTypes.contains(types.of(*site.graph, site.node->input(0))) &&
          is_negated(*site.graph, site.node->input(0)) !=
              is_negated(*site.graph, site.node->input(1)) &&
          !is_corrected(site)) {
        report(site, Cause::kFloorDivision,
               "It divides with a negated integer, and rounds toward zero.");
      }
      if (find_atan2(site)) {
        report(site, Cause::kAtan2AtZero,
               "It picks the sign of π in an atan2, and picks -π where y is 0.");
      }
    });
  }

  /// With no inputs, only nodes of constants run.
  void look_at_run(const Inputs& inputs) {
    Values values = by_name(inputs);
    std::vector<NodeId> nodes(graph_.nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    calculator_.walk(nodes, values, [&](const Site& site, const ValueList& operands) {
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
    Finding finding = make_finding(site, cause, std::move(detail));
    finding.has_repair = cause == Cause::kBatchCoupling
                             ? can_keep_rows_apart(site)
                             : cause != Cause::kInt8Saturation || find_weight_input(site);
    findings_.insert_or_assign({places_.at(site.node), cause}, std::move(finding));
  }

  void look_at_weights(const Site& site, const ElementTypes& types) {
    const std::optional<WeightInput> input = find_weight_input(site);
    if (!input || multiplies_signed_bytes(site, types)) {
      return;
    }
    const Tensor weights = find_constant(*site.graph, input->node->inputs[input->weights]).value();
    const bool is_convolution = site.node->op_type.find("Conv") != std::string::npos;
    const bool is_depthwise =
        is_convolution && weights.shape()[1] == 1 &&
        site.node->attributes.find<std::int64_t>("group").value_or(1) == weights.shape()[0];
    if (const std::int64_t risky = count_risky_pairs(weights, input->depth_axis, is_convolution);
        risky > 0 && !is_depthwise) {
      report(site, Cause::kInt8Saturation,
             message("{} of its {} pairs of weights can saturate on AVX2.", risky,
                     weights.size() / 2));
    }
  }

  void look_at_integers(const Site& site, const ValueList& operands) {
    if (const Saturation found = run_saturating(site, operands, {}, calculator_); found.pairs > 0) {
      saturations_[places_.at(site.node)].pairs += found.pairs;
      saturations_[places_.at(site.node)].saturated += found.saturated;
      if (found.saturated > 0 &&
          !findings_.contains({places_.at(site.node), Cause::kInt8Saturation})) {
        report(site, Cause::kInt8Saturation, "Its operands can saturate on AVX2.");
      }
    }
    if (const std::optional<Tensor> marks = find_negative_fractions(site, operands, calculator_)) {
      std::int64_t count = 0;
      for (std::int64_t index = 0; index < marks->size(); ++index) {
        count += formats::number_at(*marks, index) == 0 ? 0 : 1;
      }
      if (count > 0 && !is_corrected(site)) {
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

bool multiplies_signed_bytes(const Site& site, const ElementTypes& types) {
  return types.of(*site.graph, site.node->input(0)) == ElementType::kInt8;
}

Diagnosis check(const Model& model, const std::vector<Inputs>& samples,
                const SessionOptions& options) {
  const StandardFloatMode mode;
  if (std::vector<Finding> findings = find_missing_libraries(model.graph); !findings.empty()) {
    return {.model = model.path,
            .findings = std::move(findings),
            .notes = {"Nothing else was checked. For that, name the library with --custom-ops."}};
  }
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
