#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using enum ElementType;

constexpr const char* kQuantize = "QuantizeLinear";
constexpr const char* kDequantize = "DequantizeLinear";
constexpr const char* kDynamic = "DynamicQuantizeLinear";

Tensor scalar(float value) {
  return floats({}, {value});
}

Tensor bytes(const Shape& shape, const std::vector<std::uint8_t>& elements) {
  return Tensor::of(shape, elements);
}

Attributes type_attribute(const char* name, ElementType type) {
  return {{name, static_cast<std::int64_t>(type)}};
}

TEST(QuantizeLinear, RoundsToEvenBeforeAddingTheZeroPoint) {
  const Tensor input = floats({4}, {1, 3, 5, -3});
  expect_outputs({
      {kQuantize, 10, {}, {input, scalar(2)}, {bytes({4}, {0, 2, 2, 0})}},
      {kQuantize, 13, {}, {input, scalar(2), bytes({}, {3})}, {bytes({4}, {3, 5, 5, 1})}},
      {kQuantize, 13, {}, {input, floats({1}, {2}), bytes({}, {3})}, {bytes({4}, {3, 5, 5, 1})}},
  });
}

TEST(QuantizeLinear, DividesRatherThanMultiplyingByAReciprocal) {
  // 91.5 / 61 is the tie 1.5, but 91.5 times the float nearest to 1 / 61 is just below it.
  expect_outputs({{kQuantize, 13, {}, {scalar(91.5), scalar(61)}, {bytes({}, {2})}}});
}

TEST(QuantizeLinear, SaturatesEachIntegerTypeAndGivesNanTheZeroPoint) {
  struct Ends {
    ElementType type;
    std::uint64_t lowest;
    std::uint64_t highest;
  };
  for (const auto& [type, lowest, highest] :
       {Ends{kUInt8, 0, 0xFF}, Ends{kInt8, 0x80, 0x7F}, Ends{kUInt16, 0, 0xFFFF},
        Ends{kInt16, 0x8000, 0x7FFF}, Ends{kUInt4, 0, 15}, Ends{kInt4, 8, 7}, Ends{kUInt2, 0, 3},
        Ends{kInt2, 2, 1}}) {
    expect_outputs({{kQuantize,
                     25,
                     {},
                     {floats({3}, {-kInfinity, 1e30F, kNan}), scalar(1), from_bits(type, {}, {1})},
                     {from_bits(type, {3}, {lowest, highest, 1})}}});
  }
}

TEST(QuantizeLinear, RoundsToSmallFloatsAsCastDoes) {
  const Tensor input = floats({3}, {1, -3, 1e6});
  const Tensor zero = from_bits(kFloat8E4M3FN, {}, {0});
  expect_outputs({
      {kQuantize,
       19,
       {},
       {input, scalar(2), zero},
       {from_bits(kFloat8E4M3FN, {3}, {0x30, 0xBC, 0x7E})}},
      {kQuantize,
       19,
       {{"saturate", 0}},
       {input, scalar(2), zero},
       {from_bits(kFloat8E4M3FN, {3}, {0x30, 0xBC, 0x7F})}},
      {kQuantize,
       23,
       type_attribute("output_dtype", kFloat4E2M1),
       {input, scalar(2)},
       {from_bits(kFloat4E2M1, {3}, {0x1, 0xB, 0x7})}},
  });
}

TEST(QuantizeLinear, DividesInThePrecisionAskedFor) {
  const Tensor zero = from_bits(kInt16, {}, {0});
  const auto result = [](std::uint64_t value) { return from_bits(kInt16, {}, {value}); };
  // 2^25 + 1 is no float32, and its last bit breaks the tie.
  const Tensor integer = Tensor::of<std::int32_t>({}, {(1 << 25) + 1});
  expect_outputs({
      {kQuantize, 23, {}, {scalar(2049), from_bits(kFloat16, {}, {0x3C00}), zero}, {result(2049)}},
      {kQuantize,
       23,
       type_attribute("precision", kFloat16),
       {scalar(2049), scalar(1), zero},
       {result(2048)}},
      {kQuantize,
       23,
       type_attribute("precision", kBFloat16),
       {scalar(2048), scalar(3), zero},
       {result(684)}},
      {kQuantize, 23, {}, {integer, scalar(0x1p26), zero}, {result(1)}},
      {kQuantize,
       23,
       type_attribute("precision", kFloat32),
       {integer, scalar(0x1p26), zero},
       {result(0)}},
      {kQuantize, 24, {}, {scalar(12), from_bits(kFloat8E8M0, {}, {129}), zero}, {result(3)}},
  });
}

TEST(Quantization, TakesParametersByAxisOrByBlock) {
  struct Row {
    Attributes attributes;
    Tensor scale;
    Tensor zero_point;
    std::vector<std::uint8_t> quantized;
  };
  const Tensor real = floats({2, 3}, {8, 16, 24, 32, 40, 48});
  const std::vector<Row> rows = {
      {{}, floats({3}, {1, 2, 4}), bytes({3}, {0, 1, 2}), {8, 9, 8, 32, 21, 14}},
      {{{"axis", -2}}, floats({2}, {2, 8}), bytes({2}, {1, 2}), {5, 9, 13, 6, 7, 8}},
      {{{"block_size", 2}},
       floats({2, 2}, {1, 2, 4, 8}),
       bytes({2, 2}, {0, 1, 2, 3}),
       {8, 16, 13, 10, 12, 9}},
      {{{"block_size", 2}, {"axis", 0}},
       floats({1, 3}, {1, 2, 4}),
       Tensor(),
       {8, 8, 6, 32, 20, 12}},
  };
  for (const Row& row : rows) {
    const Tensor quantized = bytes({2, 3}, row.quantized);
    expect_outputs({
        {kQuantize, 21, row.attributes, {real, row.scale, row.zero_point}, {quantized}},
        {kDequantize, 21, row.attributes, {quantized, row.scale, row.zero_point}, {real}},
    });
  }
}

TEST(DequantizeLinear, SubtractsExactlyAndThenScales) {
  const auto int32 = [](std::int32_t value) { return Tensor::of<std::int32_t>({}, {value}); };
  expect_outputs({
      {kDequantize,
       10,
       {},
       {bytes({2}, {0, 255}), scalar(2), bytes({}, {128})},
       {floats({2}, {-256, 254})}},
      {kDequantize,
       21,
       {},
       {from_bits(kInt4, {2}, {8, 7}), scalar(2), from_bits(kInt4, {}, {0xF})},
       {floats({2}, {-14, 16})}},
      {kDequantize,
       19,
       {},
       {from_bits(kFloat8E5M2, {2}, {0xBE, 0x7C}), scalar(2)},
       {floats({2}, {-3, kInfinity})}},
      {kDequantize, 13, {}, {int32(INT32_MAX), scalar(2), int32(INT32_MAX - 1)}, {scalar(2)}},
      {kDequantize, 13, {}, {int32(INT32_MIN), scalar(1), int32(INT32_MAX)}, {scalar(-0x1p32)}},
      {kDequantize, 13, {}, {bytes({0, 2}, {}), floats({2}, {1, 2})}, {floats({0, 2}, {})}},
  });
}

TEST(DequantizeLinear, GivesTheTypeOfItsScaleUnlessToldAnother) {
  const Tensor input = bytes({}, {3});
  const Tensor half = from_bits(kFloat16, {}, {0x3800});
  expect_outputs({
      {kDequantize, 19, {}, {input, half}, {from_bits(kFloat16, {}, {0x3E00})}},
      {kDequantize, 23, type_attribute("output_dtype", kFloat32), {input, half}, {scalar(1.5)}},
      {kDequantize,
       24,
       type_attribute("output_dtype", kBFloat16),
       {input, from_bits(kFloat8E8M0, {}, {126})},
       {from_bits(kBFloat16, {}, {0x3FC0})}},
  });
}

TEST(Quantization, RefusesWhatItCannotRun) {
  const Tensor input = floats({1, 3}, {1, 2, 3});
  const Tensor pair = floats({2}, {1, 1});
  const Tensor byte = bytes({}, {0});
  expect_errors({
      {kQuantize, 13, {}, {input, pair}, "[2], but must be a scalar, or [3] to match axis 1"},
      {kQuantize, 13, {{"axis", 2}}, {input, pair}, "axis 2 is out of range for rank 2"},
      {kQuantize, 21, {{"block_size", 2}}, {input, pair}, "along axis 1 of [1, 3] need [1, 2]"},
      {kQuantize, 21, {{"block_size", -1}}, {input, pair}, "must be at least 0"},
      {kQuantize, 13, {}, {input, scalar(1), bytes({2}, {0, 0})}, "the zero point has shape [2]"},
      {kQuantize,
       21,
       type_attribute("output_dtype", kInt8),
       {input, scalar(1), byte},
       "input 2 is uint8, but must be int8"},
      {kDequantize, 13, {}, {input, scalar(1)}, "input 0 is float32"},
      {kDequantize,
       13,
       {},
       {byte, scalar(1), from_bits(kInt8, {}, {0})},
       "input 2 is int8, but must be uint8"},
      {kDequantize,
       24,
       {},
       {byte, from_bits(kFloat8E8M0, {}, {0})},
       "needs the attribute 'output_dtype'"},
      {kDynamic, 11, {}, {doubles({}, {1})}, "input 0 is float64, but must be float32", 3},
  });
}

OperatorCase dynamic(const std::vector<float>& input, const std::vector<std::uint8_t>& output,
                     float scale, std::uint8_t zero_point) {
  const Shape shape = {std::ssize(input)};
  return {kDynamic,
          11,
          {},
          {floats(shape, input)},
          {bytes(shape, output), scalar(scale), bytes({}, {zero_point})}};
}

TEST(DynamicQuantizeLinear, SpansTheRangeOfItsInputAndZero) {
  expect_outputs({
      dynamic({-10, 0, 3, 500}, {0, 5, 7, 255}, 2, 5),
      dynamic({-5, 505}, {0, 254}, 2, 2),
      dynamic({255, 510}, {128, 255}, 2, 0),
      dynamic({-255, -1}, {0, 254}, 1, 255),
  });
}

TEST(DynamicQuantizeLinear, SurvivesNanInfinityAndAnEmptyRange) {
  expect_outputs({
      dynamic({kNan, -10, 500, kNan}, {5, 0, 255, 5}, 2, 5),
      dynamic({0, -0.0F}, {0, 0}, 1, 0),
      dynamic({kNan}, {0}, 1, 0),
      dynamic({}, {}, 1, 0),
      dynamic({1e-45F}, {0}, 1, 0),
      dynamic({-kInfinity, 1}, {0, 0}, kInfinity, 0),
  });
}

}  // namespace
}  // namespace samebit::testing
