// Each spelling here follows the steps of numerics/activations.h.

#include "fuse/program.h"

#include <array>
#include <cmath>
#include <utility>

#include "base/memory.h"
#include "numerics/activations.h"
#include "ops/elementwise/elementwise.h"

namespace samebit::cpu {
namespace {

using enum Elementwise;
using Operand = Link::Operand;

struct Direct {
  std::string_view op_type;
  std::size_t inputs;
  Elementwise operation;
};

constexpr std::array kDirect = {
    Direct{"Add", 2, kAdd},     Direct{"Sub", 2, kSub},         Direct{"Mul", 2, kMul},
    Direct{"Div", 2, kDiv},     Direct{"Min", 2, kMin},         Direct{"Max", 2, kMax},
    Direct{"Sum", 2, kAdd},     Direct{"Sqrt", 1, kSqrt},       Direct{"Neg", 1, kNeg},
    Direct{"Abs", 1, kAbs},     Direct{"Exp", 1, kExp},         Direct{"Erf", 1, kErf},
    Direct{"Tanh", 1, kTanh},   Direct{"Sigmoid", 1, kSigmoid}, Direct{"Log", 1, kLog},
    Direct{"Sin", 1, kSin},     Direct{"Cos", 1, kCos},         Direct{"Floor", 1, kFloor},
    Direct{"Round", 1, kRound},
};

Operand number(float value) {
  return {kNoValue, value};
}

/// Collects the links of one node. Each operation gives an operand that stands for its result.
class Speller {
 public:
  Speller(const Claimer& claimer, NodeId id)
      : claimer_(claimer), id_(id), node_(claimer.node(id)), x_{node_.input(0)} {}

  std::vector<Link> spell() && {
    if (node_.output(0) == kNoValue || claimer_.float_operator<ops::Operator>(id_) == nullptr) {
      return {};
    }
    if (const auto* binary = claimer_.float_operator<ops::Broadcasting>(id_);
        binary != nullptr && binary->aligns_at_axis()) {
      return {};
    }
    if (node_.domain.empty()) {
      spell_arithmetic();
      spell_activation();
    } else if (node_.domain == "com.microsoft") {
      spell_microsoft_activation();
    }
    return std::move(links_);
  }

 private:
  bool is(std::string_view op_type) const { return node_.op_type == op_type; }

  template <class T>
  T attribute(std::string_view name, const T& fallback) const {
    return node_.attributes.find<T>(name).value_or(fallback);
  }

  /// Until a link takes it, a result's `links_back` holds its place, counted from 1.
  Operand apply(Elementwise operation, Operand first, Operand second = {}) {
    const auto place = static_cast<int>(links_.size()) + 1;
    for (Operand* operand : {&first, &second}) {
      operand->links_back = operand->links_back == 0 ? 0 : place - operand->links_back;
    }
    links_.push_back({operation, std::move(first), std::move(second), node_.outputs[0]});
    return {.value = node_.outputs[0], .links_back = place};
  }

  void spell_arithmetic() {
    for (const Direct& direct : kDirect) {
      if (node_.inputs.size() == direct.inputs && is(direct.op_type)) {
        apply(direct.operation, x_, {node_.input(1)});
      }
    }
    if (is("Cast") && claimer_.index().type(x_.value) == ElementType::kInt32) {
      apply(kCastFromInt32, x_);
    } else if (is("Reciprocal")) {
      apply(kDiv, number(1), x_);
    } else if (is("Ceil")) {
      apply(kNeg, apply(kFloor, apply(kNeg, x_)));
    } else if (is("Pow")) {
      spell_power();
    } else if (is("Clip")) {
      spell_clip();
    } else if (is("BatchNormalization")) {
      spell_batch_normalization();
    }
  }

  void spell_power() {
    const std::optional<float> exponent = claimer_.scalar(node_.input(1));
    if (exponent == 2.0F) {
      apply(kMul, x_, x_);
    } else if (exponent == 3.0F) {
      apply(kCube, x_);
    } else if (claimer_.index().type(node_.input(1)) == ElementType::kFloat32) {
      apply(kPow, x_, {node_.input(1)});
    }
  }

  void spell_clip() {
    Operand result = x_;
    for (const auto& [input, operation] : {std::pair(1, kMax), std::pair(2, kMin)}) {
      if (node_.input(input) == kNoValue) {
        continue;
      }
      const std::optional<float> bound = claimer_.scalar(node_.input(input));
      if (!bound) {
        links_.clear();
        return;
      }
      result = apply(operation, result, number(*bound));
    }
  }

  void spell_batch_normalization() {
    const bool trains = node_.outputs.size() > 1 || attribute<Index>("training_mode", 0) != 0;
    if (trains || attribute<Index>("spatial", 1) == 0) {
      return;
    }
    std::vector<Tensor> vectors;
    for (const ValueId input : std::span(node_.inputs).subspan(1)) {
      const Tensor* constant = claimer_.index().constant(input);
      if (constant == nullptr || constant->type() != ElementType::kFloat32 ||
          (!vectors.empty() && constant->size() != vectors[0].size())) {
        return;
      }
      vectors.push_back(aligned(*constant));
    }
    const float epsilon = attribute("epsilon", 1e-5F);
    std::vector<float> scales;
    std::vector<float> shifts;
    for (Index channel = 0; channel < vectors[0].size(); ++channel) {
      const auto at = [&](std::size_t vector) {
        return vectors[vector].elements<float>()[channel];
      };
      const auto [scale, bias, mean, variance] = std::array{at(0), at(1), at(2), at(3)};
      scales.push_back(scale / std::sqrt(variance + epsilon));
      shifts.push_back(bias - mean * scales.back());
    }
    const auto by_channel = [](std::vector<float> numbers) -> Operand {
      return {.is_by_channel = true,
              .numbers = std::make_shared<const std::vector<float>>(std::move(numbers))};
    };
    apply(kAdd, apply(kMul, x_, by_channel(std::move(scales))), by_channel(std::move(shifts)));
  }

  void spell_activation() {
    if (is("Relu")) {
      apply(kMax, x_, number(0));
    } else if (is("HardSwish")) {
      apply(kMul, x_, hard_sigmoid(1.0F / 6, 0.5F));
    } else if (is("PRelu") && node_.opset >= 7) {
      apply(kPRelu, x_, {node_.inputs[1]});
    } else if (is("LeakyRelu")) {
      apply(kPRelu, x_, number(attribute("alpha", 0.01F)));
    } else if (is("HardSigmoid")) {
      hard_sigmoid(attribute("alpha", 0.2F), attribute("beta", 0.5F));
    } else if (is("Swish")) {
      times_sigmoid(x_, attribute("alpha", 1.0F), x_);
    } else if (is("Softplus")) {
      softplus();
    } else if (is("Mish")) {
      apply(kMul, x_, apply(kTanh, softplus()));
    } else if (is("Gelu")) {
      spell_gelu(attribute<std::string>("approximate", "none") == "tanh");
    }
  }

  void spell_microsoft_activation() {
    if (is("QuickGelu")) {
      times_sigmoid(x_, attribute("alpha", 1.702F), x_);
    } else if (is("Gelu") || is("BiasGelu") || is("FastGelu")) {
      spell_gelu(is("FastGelu"));
    }
  }

  Operand hard_sigmoid(float alpha, float beta) {
    const Operand line = apply(kAdd, apply(kMul, x_, number(alpha)), number(beta));
    return apply(kMin, apply(kMax, line, number(0)), number(1));
  }

  Operand softplus() {
    const Operand excess = apply(kLog1p, apply(kExp, apply(kNeg, apply(kAbs, x_))));
    return apply(kAdd, apply(kMax, x_, number(0)), excess);
  }

  /// x * sigmoid(factor * argument).
  void times_sigmoid(const Operand& x, float factor, const Operand& argument) {
    apply(kMul, x, apply(kSigmoid, apply(kMul, argument, number(factor))));
  }

  void spell_gelu(bool uses_tanh) {
    const Operand x = node_.input(1) == kNoValue ? x_ : apply(kAdd, x_, {node_.inputs[1]});
    if (!uses_tanh) {
      const Operand erf = apply(kErf, apply(kDiv, x, number(std::numbers::sqrt2_v<float>)));
      apply(kMul, apply(kMul, x, apply(kAdd, erf, number(1))), number(0.5F));
    } else {
      const Operand cube = apply(kMul, x, apply(kMul, x, x));
      const Operand sum = apply(kAdd, x, apply(kMul, cube, number(numerics::kGeluCubic<float>)));
      times_sigmoid(x, 2 * numerics::kRootOfTwoOverPi<float>, sum);
    }
  }

  const Claimer& claimer_;
  NodeId id_;
  const Node& node_;
  Operand x_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Link> links_of(const Claimer& claimer, NodeId id) {
  return claimer.is_free(id) ? Speller(claimer, id).spell() : std::vector<Link>();
}

}  // namespace samebit::cpu
