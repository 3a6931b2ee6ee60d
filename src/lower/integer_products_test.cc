#include <algorithm>
#include <random>

#include "lower/lower.h"
#include "ops/standard_operators.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using enum ElementType;
using Names = std::vector<std::string>;

class IntegerProducts : public ::testing::Test {
 protected:
  Tensor random_bytes(ElementType type, Shape shape) {
    std::vector<std::uint64_t> bits(shape.element_count());
    std::ranges::generate(bits, [&] { return random_() % 256; });
    return from_bits(type, std::move(shape), bits);
  }

  /// A tensor, its scales and its zero points.
  Names quantized(ElementType type, Shape shape, const std::vector<float>& scales, bool is_fed) {
    const Shape parameters = scales.size() == 1 ? Shape() : Shape{std::ssize(scales)};
    Tensor tensor = random_bytes(type, std::move(shape));
    return {is_fed ? sketch.input(tensor) : sketch.constant(tensor),
            sketch.constant(floats(parameters, scales)),
            sketch.constant(random_bytes(type, parameters))};
  }

  std::string dequantize(const Names& operand, std::int64_t axis = 1) {
    return sketch.node("DequantizeLinear", operand, {{"axis", axis}});
  }

  std::string real(const std::string& integers) {
    return sketch.node("Cast", {integers}, {{"to", 1}});
  }

  void expect_same(const std::string& actual, const std::string& expected) {
    Sketch both = sketch;
    both.output(actual);
    both.output(expected);
    const std::vector<Value> outputs = run_everywhere(both);
    EXPECT_TRUE(same_tensor(outputs[0].tensor(), outputs[1].tensor()));
  }

  /// Whether the node that makes this value is no longer a product of floats.
  bool is_rewritten(const std::string& product) const {
    const LoweredGraph graph = lower(sketch.model().graph, ops::standard_operators());
    const auto value = std::ranges::find(graph.values, product, &GraphValue::name);
    const std::string& op_type = graph.nodes[value->producer].op_type;
    return op_type == "Mul" || op_type == "Add";
  }

  Sketch sketch;

 private:
  std::mt19937 random_{7};
};

Names joined(std::initializer_list<Names> lists) {
  Names all;
  for (const Names& names : lists) {
    all.insert(all.end(), names.begin(), names.end());
  }
  return all;
}

TEST_F(IntegerProducts, MatMulScalesTheExactSum) {
  const Names a = quantized(kUInt8, {2, 5, 300}, {0.013F}, true);
  const Names b = quantized(kInt8, {300, 3}, {0.07F, 0.011F, 0.3F}, false);
  const std::string product = sketch.node("MatMul", {dequantize(a), dequantize(b)});
  const std::string sum = sketch.node("MatMulInteger", {a[0], b[0], a[2], b[2]});
  expect_same(product, sketch.node("Mul", {real(sum), sketch.node("Mul", {a[1], b[1]})}));

  const Names y = {sketch.constant(floats({}, {9.7F})),
                   sketch.constant(Tensor::of<std::int8_t>({}, {3}))};
  expect_same(sketch.node("QLinearMatMul", joined({a, b, y})),
              sketch.node("QuantizeLinear", joined({{product}, y})));
}

TEST_F(IntegerProducts, ABiasJoinsTheSumOnlyIfItHasTheSameScale) {
  const Names a = quantized(kUInt8, {40, 70}, {0.013F}, true);
  const Names b = quantized(kInt8, {2, 70}, {0.07F, 0.011F}, false);
  const std::string bias = sketch.constant(Tensor::of<std::int32_t>({2}, {12345, -54321}));
  const auto gemm = [&](const std::string& c, const Attributes& attributes = {{"transB", 1}}) {
    return sketch.node("Gemm", {dequantize(a), dequantize(b, 0), c}, attributes);
  };
  const std::string sum =
      sketch.node("MatMulInteger", {a[0], sketch.node("Transpose", {b[0]}), a[2], b[2]});
  const std::string scale = sketch.constant(floats({2}, {0.013F * 0.07F, 0.013F * 0.011F}));
  const std::string same = dequantize({bias, scale}, 0);
  expect_same(gemm(same), sketch.node("Mul", {real(sketch.node("Add", {sum, bias})), scale}));
  expect_same(gemm(same),
              sketch.node("com.microsoft.QGemm", joined({a, b, {bias}}), {{"transB", 1}}));

  const std::string product = sketch.node("Mul", {real(sum), scale});
  const std::string other = dequantize({bias, b[1]}, 0);
  const std::string shifted =
      dequantize({bias, scale, sketch.constant(Tensor::of<std::int32_t>({2}, {0, 9}))}, 0);
  for (const std::string& c : {other, shifted}) {
    expect_same(gemm(c), sketch.node("Add", {product, c}));
  }
  const auto times = [&](const std::string& value, float factor) {
    return sketch.node("Mul", {value, sketch.constant(floats({}, {factor}))});
  };
  expect_same(gemm(same, {{"transB", 1}, {"alpha", 0.3F}, {"beta", 0.7F}}),
              sketch.node("Add", {times(product, 0.3F), times(same, 0.7F)}));
}

TEST_F(IntegerProducts, ConvEqualsQLinearConv) {
  const Names x = quantized(kUInt8, {2, 4, 5, 5}, {0.013F}, true);
  const Names w = quantized(kInt8, {2, 2, 3, 3}, {0.07F, 0.011F}, false);
  const std::string bias = sketch.constant(Tensor::of<std::int32_t>({2}, {12345, -5432}));
  const Tensor scale = floats({2}, {0.013F * 0.07F, 0.013F * 0.011F});
  const Attributes window = {{"group", 2}, {"pads", Ints{1, 0, 1, 2}}};
  const Names operands = {dequantize(x), dequantize(w, 0),
                          dequantize({bias, sketch.constant(scale)}, 0)};
  const std::string conv = sketch.node("Conv", operands, window);

  const std::string sum = sketch.node("ConvInteger", {x[0], w[0], x[2], w[2]}, window);
  const std::string total =
      sketch.node("Add", {sum, sketch.node("Reshape", {bias, sketch.constant(list({2, 1, 1}))})});
  expect_same(conv, sketch.node("Mul", {real(total), sketch.constant(scale.reshaped({2, 1, 1}))}));
  expect_same(sketch.node("com.microsoft.FusedConv", operands, window), conv);

  const Names y = {sketch.constant(floats({}, {0.9F})),
                   sketch.constant(Tensor::of<std::uint8_t>({}, {128}))};
  expect_same(sketch.node("QLinearConv", joined({x, w, y, {bias}}), window),
              sketch.node("QuantizeLinear", joined({{conv}, y})));
}

TEST_F(IntegerProducts, TakeOnlyScalesThatAreKnownNotToVaryAlongTheSum) {
  const Names one = quantized(kUInt8, {2, 2}, {0.1F}, true);
  const Names fed = quantized(kUInt8, {2, 2}, {0.1F, 0.2F}, true);
  const Names weights = quantized(kInt8, {2, 2}, {0.1F, 0.2F}, false);
  const Names vector = quantized(kInt8, {2}, {0.1F, 0.2F}, false);
  const Names fed_scale = {one[0], sketch.input(floats({}, {0.1F}))};
  const Names wide = {sketch.input(Tensor::of<std::int16_t>({2, 2}, {1, 2, 3, 4})), one[1]};
  const Names constant_node = {one[0],
                               sketch.node("Constant", {}, {{"value", floats({}, {0.1F})}})};
  const Names dynamic = sketch.node_with_outputs(3, "DynamicQuantizeLinear",
                                                 {sketch.input(floats({2, 2}, {1, 2, 3, 4}))});
  const Names trained = {
      sketch.node("QuantizeLinear",
                  {sketch.constant(floats({2, 2}, {1, 2, 3, 4})), weights[1], weights[2]}),
      weights[1], weights[2]};
  struct Row {
    std::string op_type;
    std::string a;
    std::string b;
    bool is_taken;
  };
  const std::vector<Row> rows = {
      {"MatMul", dequantize(one), dequantize(one), true},
      {"MatMul", dequantize(one), dequantize(weights, -1), true},
      {"MatMul", dequantize(one), dequantize(weights, 0), false},
      {"MatMul", dequantize(one), dequantize(vector, -1), false},
      {"MatMul", dequantize(one), dequantize(fed, -1), false},
      {"MatMul", dequantize(fed, -2), dequantize(one), true},
      {"MatMul", dequantize(fed, 1), dequantize(one), false},
      {"MatMul", dequantize(fed_scale), dequantize(one), false},
      {"MatMul", dequantize(wide), dequantize(one), false},
      {"MatMul", dequantize(constant_node), dequantize(trained), true},
      {"MatMul", dequantize(dynamic), dequantize(weights), true},
      {"Gemm", dequantize(fed, 0), dequantize(fed, 1), true},
      {"Gemm", dequantize(one), dequantize(fed, 0), false},
  };
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    const std::string product = sketch.node(row.op_type, {row.a, row.b});
    EXPECT_EQ(is_rewritten(product), row.is_taken) << "row " << index;
    sketch.output(product);
    // An Identity hides its operand from the rule.
    sketch.output(sketch.node(row.op_type, {sketch.node("Identity", {row.a}), row.b}));
  }
  const std::vector<Value> outputs = run_everywhere(sketch);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    EXPECT_TRUE(same_tensor(outputs[2 * index].tensor(), outputs[2 * index + 1].tensor(), 1e-5))
        << "row " << index;
  }
}

TEST_F(IntegerProducts, LeaveEveryValueObservableAndErrorsWithTheirNode) {
  const std::string scale = sketch.constant(floats({}, {0.5F}));
  const std::string a = dequantize({sketch.input(Tensor::of<std::uint8_t>({1, 2}, {2, 4})), scale});
  const std::string b =
      dequantize({sketch.constant(Tensor::of<std::int8_t>({2, 1}, {6, -8})), scale});
  const std::string product = sketch.node("MatMul", {a, b});
  const std::string misfit = sketch.node("Gemm", {a, a});
  sketch.output(product);
  for (const char* backend : {"reference", "cpu"}) {
    const Session session = session_for(sketch, {.backend = backend});
    const std::vector<Value> values = session.run(sketch.inputs(), {a, b, product});
    EXPECT_TRUE(same_tensor(values[0].tensor(), floats({1, 2}, {1, 2})));
    EXPECT_TRUE(same_tensor(values[1].tensor(), floats({2, 1}, {3, -4})));
    EXPECT_TRUE(same_tensor(values[2].tensor(), floats({1, 1}, {-5})));
    EXPECT_TRUE(
        contains(error_of([&] { session.run(sketch.inputs(), {misfit}); }),
                 "the Gemm node that makes '" + misfit + "': cannot multiply [1, 2] by [1, 2]"));
  }
}

TEST_F(IntegerProducts, GemmTakesAStackFromOpset29) {
  sketch = Sketch(29);
  const std::string a = dequantize(quantized(kUInt8, {2, 3, 40}, {0.013F, 0.2F, 0.7F}, false));
  const std::string b = dequantize(quantized(kInt8, {40, 2}, {0.07F, 0.011F}, false));
  const std::string product = sketch.node("Gemm", {a, b});
  EXPECT_TRUE(is_rewritten(product));
  expect_same(product, sketch.node("MatMul", {a, b}));
}

}  // namespace
}  // namespace samebit::testing
