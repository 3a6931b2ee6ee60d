// Affine, Scale, ScaledTanh and ParametricSoftplus: experimental operators that ONNX has dropped,
// and that the Core ML and Keras converters wrote.
#include "ops/elementwise/scaled.h"

#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

ValueId only_float_input(Expansion& node) {
  node.setup().expect_inputs(1);
  node.setup().set_output(0, node.setup().input(0, kFloatTypes));
  return node.input(0);
}

void expand_affine(Expansion& node) {
  const ValueId x = only_float_input(node);
  const ValueId scaled = node.add("Mul", {x, node.scalar(node.setup().real("alpha", 1), x)});
  node.add("Add", {scaled, node.scalar(node.setup().real("beta", 0), x)});
}

void expand_scale(Expansion& node) {
  const ValueId x = only_float_input(node);
  node.add("Mul", {x, node.scalar(node.setup().real("scale", 1), x)});
}

}  // namespace

void add_scaled_function(Expansion& node, std::string_view function, ValueId x,
                         const std::string& prefix) {
  const ValueId alpha = node.scalar(node.setup().required<float>(prefix + "alpha"), node.input(0));
  const ValueId beta = node.scalar(node.setup().required<float>(prefix + "beta"), node.input(0));
  node.add("Mul", {node.add(function, {node.add("Mul", {x, beta})}), alpha});
}

void register_scaled(Registry& registry) {
  registry.add("Affine", expand_affine);
  registry.add("ParametricSoftplus", [](Expansion& node) {
    add_scaled_function(node, "Softplus", only_float_input(node), "");
  });
  registry.add("Scale", expand_scale);
  registry.add("ScaledTanh", [](Expansion& node) {
    add_scaled_function(node, "Tanh", only_float_input(node), "");
  });
}

}  // namespace samebit::ops
