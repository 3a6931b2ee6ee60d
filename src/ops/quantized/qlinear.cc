// Operators on quantized tensors. Each is DequantizeLinear, a float operator and QuantizeLinear,
// but for the products, whose sums are exact.

#include <utility>

#include "ops/conv/conv.h"
#include "ops/core/registry.h"
#include "ops/quantized/scaled_product.h"

namespace samebit::ops {
namespace {

using enum ElementType;

/// The inputs from `first` on: a tensor, its scale and its zero point.
Quantized operand(Expansion& node, std::size_t first, TypeSet types = kByteTypes) {
  Setup& setup = node.setup();
  setup.optional_input(first + 2, {setup.input(first, types)});
  setup.input(first + 1, kNarrowFloatTypes);
  return {node.input(first), node.input(first + 1), node.input(first + 2)};
}

ValueId dequantized(Expansion& node, std::size_t first, TypeSet types = kByteTypes) {
  const Quantized x = operand(node, first, types);
  return node.add("DequantizeLinear",
                  {x.value, add_one_number(node, x.scale, "scale"), x.zero_point});
}

/// Makes the node's output, with the scale at input `scale` and the zero point after it.
void quantize(Expansion& node, ValueId value, std::size_t scale, ElementType type) {
  node.setup().input(scale, kNarrowFloatTypes);
  node.setup().optional_input(scale + 1, {type});
  node.setup().set_output(0, type);
  node.add("QuantizeLinear",
           {value, add_one_number(node, node.input(scale), "y_scale"), node.input(scale + 1)},
           {{"output_dtype", static_cast<std::int64_t>(type)}});
}

void expand_matmul(Expansion& node) {
  constexpr TypeSet kTypes = kByteTypes | kFloat8Types;
  Setup& setup = node.setup();
  setup.expect_inputs(8);
  const Quantized a = operand(node, 0, kTypes);
  const Quantized b = operand(node, 3, kTypes);
  const auto along = [&](const Quantized& x, std::int64_t axis) {
    return node.add("DequantizeLinear", {x.value, x.scale, x.zero_point}, {{"axis", axis}});
  };
  const ValueId product = kByteTypes.contains(setup.input(0)) && kByteTypes.contains(setup.input(3))
                              ? add_scaled_matmul(node, a, b, {})
                              : node.add("MatMul", {along(a, -2), along(b, -1)});
  quantize(node, product, 6, setup.input(7, kTypes));
}

void expand_gemm(Expansion& node) {
  Setup& setup = node.setup();
  const bool is_quantized = setup.has_input(7) || setup.has_input(8);
  setup.expect_inputs(6, 9);
  setup.optional_input(6, {kInt32});
  const Quantized a = operand(node, 0);
  const Quantized b = operand(node, 3);
  const ValueId product = add_scaled_matmul(node, a, b,
                                            {.is_gemm = true,
                                             .transposes_a = setup.flag("transA"),
                                             .transposes_b = setup.flag("transB"),
                                             .alpha = setup.real("alpha", 1),
                                             .bias = {.joined = node.input(6)}});
  if (is_quantized) {
    quantize(node, product, 7, setup.input(8, kByteTypes));
  } else {
    setup.set_output(0, kFloat32);
  }
}

void expand_conv(Expansion& node, bool is_channels_last) {
  Setup& setup = node.setup();
  setup.expect_inputs(8, 9);
  setup.optional_input(8, {kInt32});
  Quantized x = operand(node, 0);
  const Quantized w = operand(node, 3);
  x.value = is_channels_last ? node.move_axis(x.value, -1, 1) : x.value;
  const ValueId y =
      add_scaled_conv(node, x, w, {.joined = node.input(8)}, node.pass_on(kConvAttributes));
  quantize(node, is_channels_last ? node.move_axis(y, 1, -1) : y, 6, setup.input(7, kByteTypes));
}

void expand_unary(Expansion& node, std::string_view op_type, Attributes attributes = {},
                  int opset = PartBuilder::kOpset) {
  node.setup().expect_inputs(2, 5);
  const ValueId y = node.add(op_type, {dequantized(node, 0)}, std::move(attributes), opset);
  quantize(node, y, 3, node.setup().input(0));
}

void expand_softmax(Expansion& node) {
  const bool flattens = node.setup().required<std::int64_t>("opset") < 13;
  expand_unary(node, "Softmax", {{"axis", node.setup().integer("axis", -1)}},
               flattens ? 11 : PartBuilder::kOpset);
}

void expand_pool(Expansion& node, std::string_view op_type, Attributes attributes = {}) {
  node.setup().expect_inputs(2, 5);
  const bool is_channels_last = node.setup().flag("channels_last");
  const ValueId x = dequantized(node, 0);
  const ValueId y =
      node.add(op_type, {is_channels_last ? node.move_axis(x, -1, 1) : x}, std::move(attributes));
  quantize(node, is_channels_last ? node.move_axis(y, 1, -1) : y, 3, node.setup().input(0));
}

/// Adds the node's `ceil_mode`. In ONNX Runtime's own pools, only the value 1 rounds up.
Attributes with_ceil_mode(Expansion& node, Attributes attributes) {
  attributes.set("ceil_mode", std::int64_t{node.setup().integer("ceil_mode", 0) == 1 ? 1 : 0});
  return attributes;
}

void expand_average_pool(Expansion& node) {
  expand_pool(node, "AveragePool",
              with_ceil_mode(node, node.pass_on({"auto_pad", "count_include_pad", "kernel_shape",
                                                 "pads", "strides"})));
}

void expand_channels_last_max_pool(Expansion& node) {
  node.setup().expect_inputs(1);
  node.setup().set_output(0, node.setup().input(0, kByteTypes));
  const ValueId y = node.add(
      "MaxPool", {node.move_axis(node.input(0), -1, 1)},
      with_ceil_mode(node,
                     node.pass_on({"auto_pad", "dilations", "kernel_shape", "pads", "strides"})));
  node.move_axis(y, 1, -1);
}

void expand_binary(Expansion& node, std::string_view op_type) {
  node.setup().expect_inputs(2, 8);
  const ElementType type = node.setup().input(0);
  quantize(node, node.add(op_type, {dequantized(node, 0), dequantized(node, 3, {type})}), 6, type);
}

void expand_where(Expansion& node) {
  node.setup().expect_inputs(9);
  const ElementType type = node.setup().input(1);
  const ValueId y =
      node.add("Where", {node.input(0), dequantized(node, 1), dequantized(node, 4, {type})});
  quantize(node, y, 7, type);
}

void expand_concat(Expansion& node) {
  Setup& setup = node.setup();
  const std::size_t count = setup.input_count();
  if (count < 5 || count % 3 != 2) {
    fail(ErrorCode::kInvalidModel,
         "it has {} inputs, but needs 2, and then 3 for each tensor: itself, its scale and its "
         "zero point",
         count);
  }
  const ElementType type = setup.input(1, kByteTypes);
  std::vector<ValueId> pieces;
  for (std::size_t first = 2; first < count; first += 3) {
    pieces.push_back(dequantized(node, first, {type}));
  }
  const ValueId y =
      node.add("Concat", std::move(pieces), {{"axis", setup.required<std::int64_t>("axis")}});
  quantize(node, y, 0, type);
}

void expand_matmul_to_float(Expansion& node) {
  Setup& setup = node.setup();
  setup.expect_inputs(4, 7);
  setup.optional_input(4, {setup.input(0, kByteTypes)});
  setup.optional_input(5, {setup.input(1, kByteTypes)});
  const ElementType type = setup.input(3, {setup.input(2, kNarrowFloatTypes)});
  setup.optional_input(6, {type});
  setup.set_output(0, type);
  add_scaled_matmul(node, {node.input(0), node.input(2), node.input(4)},
                    {node.input(1), node.input(3), node.input(5)},
                    {.bias = {.addend = node.input(6)}});
}

void expand_dynamic_matmul(Expansion& node) {
  Setup& setup = node.setup();
  setup.expect_inputs(3, 5);
  setup.set_output(0, setup.input(0, {kFloat32}));
  setup.optional_input(4, {kFloat32});
  const Quantized b = operand(node, 1);
  const std::vector<ValueId> a = node.add_with_outputs(3, "DynamicQuantizeLinear", {node.input(0)});
  add_scaled_matmul(node, {a[0], a[1], a[2]}, b, {.bias = {.addend = node.input(4)}});
}

}  // namespace

void register_qlinear(Registry& registry) {
  registry.add("QLinearConv", [](Expansion& node) { expand_conv(node, false); });
  registry.add("QLinearMatMul", expand_matmul);
  registry.add("com.microsoft.DynamicQuantizeMatMul", expand_dynamic_matmul);
  registry.add("com.microsoft.MatMulIntegerToFloat", expand_matmul_to_float);
  registry.add("com.microsoft.NhwcMaxPool", expand_channels_last_max_pool);
  registry.add("com.microsoft.QGemm", expand_gemm);
  registry.add("com.microsoft.QLinearAdd", [](Expansion& node) { expand_binary(node, "Add"); });
  registry.add("com.microsoft.QLinearAveragePool", expand_average_pool);
  registry.add("com.microsoft.QLinearConcat", expand_concat);
  registry.add("com.microsoft.QLinearConv",
               [](Expansion& node) { expand_conv(node, node.setup().flag("channels_last")); });
  registry.add("com.microsoft.QLinearGlobalAveragePool",
               [](Expansion& node) { expand_pool(node, "GlobalAveragePool"); });
  registry.add("com.microsoft.QLinearLeakyRelu",
               [](Expansion& node) { expand_unary(node, "LeakyRelu", node.pass_on({"alpha"})); });
  registry.add("com.microsoft.QLinearMul", [](Expansion& node) { expand_binary(node, "Mul"); });
  registry.add("com.microsoft.QLinearSigmoid",
               [](Expansion& node) { expand_unary(node, "Sigmoid"); });
  registry.add("com.microsoft.QLinearSoftmax", expand_softmax);
  registry.add("com.microsoft.QLinearWhere", expand_where);
}

}  // namespace samebit::ops
