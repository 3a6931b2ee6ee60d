// FusedMatMul, FusedGemm and FusedConv, which ONNX Runtime's optimiser leaves in the models that it
// saves. Each is the nodes that it was made from.

#include "ops/linear/fused_products.h"

#include <string>

#include "ops/conv/conv.h"
#include "ops/core/expansion.h"
#include "ops/core/registry.h"
#include "ops/elementwise/scaled.h"

namespace samebit::ops {
namespace {

/// Checks the inputs, which all have the output's type.
void expect_floats(Setup& setup, std::size_t most) {
  setup.expect_inputs(2, most);
  setup.set_output(0, setup.common_type(kFloatTypes));
}

/// Empty if the node has no activation.
std::string activation_among(Setup& setup, std::initializer_list<std::string_view> names) {
  return std::string(names.begin()[setup.choice<std::size_t>("activation", names)]);
}

void expand_matmul(Expansion& node) {
  Setup& setup = node.setup();
  expect_floats(setup, 2);
  const auto operand = [&](std::size_t index, const std::string& letter) {
    ValueId value = node.input(index);
    value = setup.flag("transBatch" + letter) ? node.move_axis(value, 0, -2) : value;
    return setup.flag("trans" + letter) ? node.move_axis(value, -1, -2) : value;
  };
  const ValueId product = node.add("MatMul", {operand(0, "A"), operand(1, "B")});
  if (const float alpha = setup.real("alpha", 1); alpha != 1) {
    node.add("Mul", {product, node.scalar(alpha, node.input(0))});
  }
}

void expand_gemm(Expansion& node) {
  Setup& setup = node.setup();
  expect_floats(setup, 3);
  const ValueId product = node.add("Gemm", {node.input(0), node.input(1), node.input(2)},
                                   node.pass_on({"alpha", "beta", "transA", "transB"}));
  const std::string activation = activation_among(
      setup, {"", "Celu", "Elu", "HardSigmoid", "LeakyRelu", "ParametricSoftplus", "Relu",
              "ScaledTanh", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"});
  if (activation.empty()) {
    return;
  }
  if (activation == "ScaledTanh" || activation == "ParametricSoftplus") {
    add_scaled_function(node, activation == "ScaledTanh" ? "Tanh" : "Softplus", product,
                        "activation_");
    return;
  }
  Attributes attributes;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (const std::optional<float> value = setup.find<float>("activation_" + name)) {
      attributes.set(name, *value);
    }
  }
  node.add(activation, {product}, std::move(attributes));
}

void expand_conv(Expansion& node) {
  expect_floats(node.setup(), 4);
  add_fused_conv(node, node.input(1));
}

}  // namespace

void add_fused_conv(Expansion& node, ValueId weights) {
  Setup& setup = node.setup();
  const ValueId x = node.input(0);
  ValueId y = node.add("Conv", {x, weights, node.input(2)}, node.pass_on(kConvAttributes));
  if (setup.has_input(3)) {
    y = node.add("Add", {y, node.input(3)});
  }
  const std::string activation = activation_among(
      setup, {"", "Clip", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh"});
  const std::vector<float> parameters =
      setup.find<std::vector<float>>("activation_params").value_or(std::vector<float>());
  const auto expect_parameters = [&](std::size_t count) {
    if (parameters.size() != count) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'activation_params' has {} numbers, but {} takes {}", parameters.size(),
           activation, count);
    }
  };
  if (activation == "Clip") {
    expect_parameters(2);
    node.add(activation, {y, node.scalar(parameters[0], x), node.scalar(parameters[1], x)});
  } else if (activation == "HardSigmoid") {
    expect_parameters(2);
    node.add(activation, {y}, {{"alpha", parameters[0]}, {"beta", parameters[1]}});
  } else if (activation == "LeakyRelu") {
    expect_parameters(1);
    node.add(activation, {y}, {{"alpha", parameters[0]}});
  } else if (!activation.empty()) {
    node.add(activation, {y});
  }
}

void register_fused_products(Registry& registry) {
  registry.add("com.microsoft.FusedConv", expand_conv);
  registry.add("com.microsoft.FusedGemm", expand_gemm);
  registry.add("com.microsoft.FusedMatMul", expand_matmul);
  registry.add("com.microsoft.TransposeMatMul", expand_matmul);  // FusedMatMul's first name.
}

}  // namespace samebit::ops
