#include "diff/causes/rounding.h"

#include <algorithm>
#include <cmath>

#include "base/memory.h"
#include "base/split_mix.h"
#include "base/type_set.h"
#include "diff/gap.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

constexpr TypeSet kNudgedTypes = kHalfTypes | TypeSet{ElementType::kFloat32};

bool is_nudged(const Value& value) {
  return value.is_tensor() && kNudgedTypes.contains(value.tensor().type());
}

struct Nudge {
  /// In ULP of float32. A 16-bit number moves by one of its own.
  float ulps;
  /// 1, -1, or 0 for a random sign.
  int direction = 0;
  /// A sum's error goes with its terms, so an element near 0 moves as far as a typical one.
  bool is_sum = false;
  bool moves_whole_numbers = false;
  int seed = 0;
};

Tensor nudged(const Tensor& tensor, const Nudge& nudge) {
  const float step = tensor.type() == ElementType::kFloat32
                         ? nudge.ulps * 0x1p-23F
                         : (tensor.type() == ElementType::kFloat16 ? 0x1p-10F : 0x1p-7F);
  const float least = nudge.is_sum ? static_cast<float>(typical_size(tensor)) : 0;
  Tensor result = numerics::cast(aligned(tensor), ElementType::kFloat32).clone();
  for (std::uint64_t index = 0; float& number : result.elements<float>()) {
    const int sign = nudge.direction != 0
                         ? nudge.direction
                         : static_cast<int>(split_mix(nudge.seed, index++) & 2U) - 1;
    // Whole numbers are often counts or scale factors, which no rounding has touched.
    const bool stays = number == std::trunc(number) && !nudge.moves_whole_numbers && !nudge.is_sum;
    if (!stays && std::isfinite(number)) {
      number += std::copysign(std::max(std::abs(number), least), number) * step *
                static_cast<float>(sign);
    }
  }
  return numerics::cast(result, tensor.type());
}

bool has_word(const Site& site, std::initializer_list<const char*> words) {
  return std::ranges::any_of(
      words, [&](const char* word) { return site.node->op_type.find(word) != std::string::npos; });
}

std::optional<ValueList> round_otherwise(int seed, const Site& site, const ValueList& operands,
                                         const Calculator& calculator) {
  const bool is_sum = has_word(site, {"MatMul", "Gemm", "Conv", "Einsum", "Attention", "FT", "LSTM",
                                      "GRU", "RNN", "Normalization"});
  if (!is_sum && !has_word(site, {"Sum", "Mean", "Average", "Softmax", "Gelu"}) &&
      !site.is_any({"Exp", "Log", "Pow", "Erf", "Tanh", "Sigmoid", "Sin", "Cos", "Resize"})) {
    return std::nullopt;
  }
  ValueList results = calculator.run(site, operands);
  for (Value& result : results) {
    result = is_nudged(result)
                 ? nudged(result.tensor(), {.ulps = 2, .is_sum = is_sum, .seed = seed})
                 : result;
  }
  return results;
}

/// Moves the scale of the node's output by as much as counts as rounding.
std::optional<ValueList> flip_near_ties(int direction, const Site& site, ValueList operands,
                                        const Calculator& calculator) {
  if (!is_quantizer(site)) {
    return std::nullopt;
  }
  const auto last = std::find_if(operands.rbegin(), operands.rend(), is_nudged);
  if (last == operands.rend() || site.node->op_type.starts_with("Dynamic")) {
    return std::nullopt;
  }
  Value& scale = site.is("com.microsoft.QLinearConcat") ? operands[0] : *last;
  scale = nudged(scale.tensor(), {.ulps = static_cast<float>(kRoundingUlps),
                                  .direction = direction,
                                  .moves_whole_numbers = true});
  return calculator.run(site, operands);
}

}  // namespace

Faults jitter(const Values& inputs, int direction, const Calculator& calculator) {
  Faults faults;
  for (const auto& [name, value] : inputs) {
    if (is_nudged(value)) {
      faults.inputs[name] = nudged(value.tensor(), {direction == 0 ? 1.0F : 4.0F, direction});
    }
  }
  faults.nodes.push_back({[direction, &calculator](const Site& site, const ValueList& operands) {
    std::optional<ValueList> results =
        direction == 0 ? std::nullopt : flip_near_ties(direction, site, operands, calculator);
    return results ? results : round_otherwise(direction, site, operands, calculator);
  }});
  return faults;
}

bool is_quantizer(const Site& site) {
  const std::string& op_type = site.node->op_type;
  return op_type.starts_with("QLinear") || op_type.starts_with("DynamicQuantize") ||
         op_type == "QuantizeLinear" || op_type == "QGemm";
}

bool is_decision(const Site& site) {
  return site.is_any({"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal", "Round", "Floor",
                      "Ceil", "Sign", "Mod", "Cast", "ArgMax", "ArgMin", "TopK", "Hardmax",
                      "NonZero", "NonMaxSuppression", "ThresholdedRelu", "Shrink"}) ||
         site.node->op_type.starts_with("TreeEnsemble");
}

}  // namespace samebit::diagnose
