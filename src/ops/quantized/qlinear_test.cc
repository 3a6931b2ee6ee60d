#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Tensor u8(Shape shape, const std::vector<std::uint8_t>& elements) {
  return Tensor::of(std::move(shape), elements);
}
Tensor i8(Shape shape, const std::vector<std::int8_t>& elements) {
  return Tensor::of(std::move(shape), elements);
}
Tensor i32(Shape shape, const std::vector<std::int32_t>& elements) {
  return Tensor::of(std::move(shape), elements);
}
Tensor scale(float number) {
  return floats({}, {number});
}
Tensor zero(std::uint8_t point) {
  return u8({}, {point});
}
std::string microsoft(const std::string& name) {
  return "com.microsoft." + name;
}

TEST(ConvInteger, PadsWithTheZeroPoint) {
  expect_outputs({
      // The input is 1, 2, 3, and the filters are (1, 1) and (0, -2).
      {"ConvInteger",
       10,
       {{"pads", Ints{1, 1}}},
       {u8({1, 1, 3}, {11, 12, 13}), i8({2, 1, 2}, {2, 2, 5, 3}), zero(10), i8({2}, {1, 5})},
       {i32({1, 2, 4}, {1, 3, 5, 3, -2, -4, -6, 0})}},
      {"ConvInteger",
       10,
       {{"group", 2}},
       {u8({1, 2, 2}, {255, 255, 1, 2}), i8({2, 1, 2}, {-128, -128, 3, 4})},
       {i32({1, 2, 1}, {-65280, 11})}},
      {"ConvInteger", 10, {}, {u8({0, 1, 2}, {}), u8({1, 1, 1}, {1})}, {i32({0, 1, 2}, {})}},
  });
}

TEST(QLinearProducts, ScaleTheExactSumAndQuantizeIt) {
  const Tensor a = u8({2, 2}, {2, 3, 4, 5});  // Less 1, times b: 7, 10, 15, 22.
  const Tensor b = i8({2, 2}, {1, 2, 3, 4});
  const Tensor none = i8({}, {0});
  expect_outputs({
      // 3.5 and 7.5 round to even.
      {"QLinearMatMul",
       21,
       {},
       {a, scale(1), zero(1), b, scale(1), none, scale(2), zero(100)},
       {u8({2, 2}, {104, 105, 108, 111})}},
      {"QLinearMatMul",
       10,
       {},
       {a, floats({2}, {1, 2}), u8({2}, {1, 1}), b, floats({2}, {1, 4}), i8({2}, {0, 0}), scale(1),
        none},
       {i8({2, 2}, {7, 40, 30, 127})}},
      {"QLinearMatMul",
       21,
       {},
       {a, floats({2}, {1, 2}), zero(1), i8({2}, {1, 3}), scale(1), none, scale(1), none},
       {i8({2}, {7, 30})}},
      {"QLinearMatMul",
       21,
       {},
       {u8({2}, {2, 3}), scale(1), zero(1), b, floats({2}, {1, 4}), none, scale(1), none},
       {i8({2}, {7, 40})}},
      // 2 * 3 in float8.
      {"QLinearMatMul",
       21,
       {},
       {from_bits(ElementType::kFloat8E4M3FN, {1, 1}, {0x40}), scale(1),
        from_bits(ElementType::kFloat8E4M3FN, {}, {0}), i8({1, 1}, {3}), scale(1), none, scale(1),
        none},
       {i8({1, 1}, {6})}},
      {microsoft("QGemm"),
       1,
       {{"transB", 1}, {"alpha", 2.0F}},
       {a, scale(0.5F), zero(1), b, floats({2}, {1, 2}), none, i32({2}, {1, -1})},
       {floats({2, 2}, {6, 20, 12, 48})}},
      {microsoft("QGemm"),
       1,
       {{"transA", 1}},
       {a, scale(1), zero(1), b, scale(1), none, Tensor(), scale(2), zero(1)},
       {u8({2, 2}, {6, 8, 8, 11})}},
      {microsoft("MatMulIntegerToFloat"),
       1,
       {},
       {a, b, scale(0.5F), floats({2}, {1, 2}), zero(1), Tensor(), floats({2}, {0.25F, 0})},
       {floats({2, 2}, {3.75F, 10, 7.75F, 22})}},
      // The range is 255, so the scale is 1, and 0.25 becomes 0.
      {microsoft("DynamicQuantizeMatMul"),
       1,
       {},
       {floats({2, 2}, {-5, 250, 0.25F, 1}), b, scale(2), i8({}, {1}), floats({2}, {1, 0})},
       {floats({2, 2}, {1001, 1490, 5, 6})}},
      {"QLinearConv",
       10,
       {},
       {u8({1, 1, 2}, {2, 3}), scale(2), zero(1), i8({2, 1, 1}, {3, -4}), floats({2}, {1, 0.5F}),
        i8({2}, {0, 0}), scale(1), zero(10), i32({2}, {1, -3})},
       {u8({1, 2, 2}, {18, 24, 3, 0})}},
      {microsoft("QLinearConv"),
       1,
       {{"channels_last", 1}},
       {u8({1, 3, 2}, {1, 2, 3, 4, 5, 6}), scale(1), zero(0), i8({2, 2, 1}, {1, 0, 1, 1}), scale(1),
        none, scale(1), zero(0)},
       {u8({1, 3, 2}, {1, 3, 3, 7, 5, 11})}},
  });
}

TEST(QLinearOperators, DequantizeComputeAndQuantize) {
  const Tensor x = u8({1, 2, 2}, {6, 10, 12, 18});  // With the next two: -2, 0, 1, 4.
  const Tensor half = scale(0.5F);
  const Tensor ten = zero(10);
  const Tensor one = scale(1);
  expect_outputs({
      {microsoft("QLinearAdd"),
       1,
       {},
       {x, half, ten, u8({2}, {1, 255}), one, Tensor(), one, zero(1)},
       {u8({1, 2, 2}, {0, 255, 3, 255})}},
      {microsoft("QLinearMul"),
       1,
       {},
       {i8({2}, {-3, 4}), one, Tensor(), i8({}, {6}), half, Tensor(), one},
       {i8({2}, {-9, 12})}},
      {microsoft("QLinearSigmoid"),
       1,
       {},
       {x, half, ten, scale(0.01F), zero(0)},
       {u8({1, 2, 2}, {12, 50, 73, 98})}},
      {microsoft("QLinearLeakyRelu"),
       1,
       {{"alpha", 0.5F}},
       {x, half, ten, one, ten},
       {u8({1, 2, 2}, {9, 10, 11, 14})}},
      {microsoft("QLinearSoftmax"),
       1,
       {{"opset", 13}, {"axis", 1}},
       {x, half, ten, scale(0.01F), zero(0)},
       {u8({1, 2, 2}, {5, 2, 95, 98})}},
      {microsoft("QLinearSoftmax"),
       1,
       {{"opset", 11}, {"axis", 1}},
       {x, half, ten, scale(0.01F), zero(0)},
       {u8({1, 2, 2}, {0, 2, 5, 93})}},
      {microsoft("QLinearGlobalAveragePool"),
       1,
       {},
       {x, half, ten, half, ten},
       {u8({1, 2, 1}, {8, 15})}},
      {microsoft("QLinearGlobalAveragePool"),
       1,
       {{"channels_last", 1}},
       {x, half, ten, half, ten},
       {u8({1, 1, 2}, {9, 14})}},
      {microsoft("QLinearAveragePool"),
       1,
       {{"kernel_shape", Ints{2}}, {"pads", Ints{1, 0}}, {"count_include_pad", 1}},
       {x, half, ten, half, ten},
       {u8({1, 2, 2}, {8, 8, 11, 15})}},
      {microsoft("QLinearConcat"),
       1,
       {{"axis", -1}},
       {one, ten, x, half, ten, u8({1, 2, 1}, {1, 2}), scale(3), zero(0)},
       {u8({1, 2, 3}, {8, 10, 13, 11, 14, 16})}},
      {microsoft("QLinearWhere"),
       1,
       {},
       {Tensor::of<bool>({2}, {true, false}), x, half, ten, zero(7), one, zero(0), one, ten},
       {u8({1, 2, 2}, {8, 17, 11, 17})}},
      {microsoft("DequantizeLinear"), 1, {}, {x, half, ten}, {floats({1, 2, 2}, {-2, 0, 1, 4})}},
      {microsoft("QuantizeLinear"), 1, {}, {floats({1, 2, 2}, {-2, 0, 1, 4}), half, ten}, {x}},
  });
}

TEST(QLinearOperators, NameTheModelsNodeInErrors) {
  const Tensor one = scale(1);
  const Tensor point = zero(0);
  const Tensor square = u8({2, 2}, {1, 2, 3, 4});
  const Tensor three = u8({3}, {1, 2, 3});
  const Tensor image = u8({1, 2, 2}, {1, 2, 3, 4});
  const Tensor filter = u8({1, 2, 1}, {1, 2});
  const Tensor scales = floats({3}, {1, 2, 3});
  expect_errors({
      {microsoft("QLinearAdd"),
       1,
       {},
       {square, one, point, three, one, point, one, point},
       "the com.microsoft.QLinearAdd node that makes 'v8': "},
      {microsoft("QLinearAdd"),
       1,
       {},
       {square, one, point, i8({}, {1}), one, Tensor(), one},
       "input 3 is int8, but must be uint8"},
      {microsoft("QLinearSigmoid"),
       1,
       {},
       {square, floats({2}, {1, 2}), Tensor(), one},
       "'scale' must have one element"},
      {microsoft("QLinearSigmoid"),
       1,
       {{"alpha", 1.0F}},
       {square, one, point, one},
       "attribute 'alpha' is not known"},
      {microsoft("QLinearSigmoid"), 1, {}, {square, one, point}, "input 3 is required"},
      {microsoft("QLinearSigmoid"),
       1,
       {},
       {square, one, point, one},
       "the operator has no output 1",
       2},
      {microsoft("QLinearConcat"),
       1,
       {{"axis", 0}},
       {one, point, square, one},
       "it has 4 inputs, but needs 2, and then 3"},
      {"QLinearMatMul",
       21,
       {},
       {square, one, point, three, one, point, one, point},
       "the QLinearMatMul node that makes 'v8': cannot multiply [2, 2] by [3]"},
      {"QLinearMatMul",
       21,
       {},
       {square, one, point, square, scales, point, one, point},
       "b_scale has shape [3], but must hold one number, or one for each column of [2, 2]"},
      {microsoft("QGemm"), 1, {}, {image, one, point, square, one, point}, "both must have rank 2"},
      {microsoft("QGemm"),
       1,
       {},
       {square, one, point, square, one, point, i32({2, 1, 1}, {1, 2})},
       "the bias has shape [2, 1, 1], which does not broadcast"},
      {"QLinearConv",
       10,
       {},
       {image, one, point, filter, scales, point, one, point},
       "has shape [3], but must hold one number, or one for each filter of [1, 2, 1]"},
      {"QLinearConv",
       10,
       {},
       {image, one, point, filter, one, point, one, point, i32({2}, {1, 2})},
       "the bias has shape [2], but the weights [1, 2, 1] need [1]"},
      {"ConvInteger", 10, {}, {image, filter, three}, "'x_zero_point' must have one element"},
      {"ConvInteger", 10, {}, {image, filter, point, three}, "w_zero_point has shape [3]"},
  });
}

}  // namespace
}  // namespace samebit::testing
