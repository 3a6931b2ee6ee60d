#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Attributes packed(const std::string& format, const Ints& shape,
                  ElementType type = ElementType::kFloat32) {
  return {{"format", "gguf:" + format},
          {"shape", shape},
          {"output_dtype", static_cast<std::int64_t>(type)}};
}

// The sums are those of onnx.reference's results for the same bytes.
TEST(DequantizePacked, DecodesEachFormatAsOnnxDoes) {
  struct Case {
    std::string format;
    std::int64_t elements;
    std::int64_t bytes;
    std::int64_t seed;
    double weighted_sum;
  };
  const std::vector<Case> cases = {
      {"q1_0", 128, 18, 1, -990.7355041503906},    {"q2_0", 64, 18, 1, 10314.499588012695},
      {"q4_0", 32, 18, 1, -7739.956436157227},     {"q4_1", 32, 20, 25, -343860.9124570489},
      {"q5_0", 32, 22, 98, -17631.967205166817},   {"q5_1", 32, 24, 92, -7274135.661682129},
      {"q8_0", 32, 34, 1, 1142.0659790039062},     {"q8_1", 32, 36, 98, -1520935.250217557},
      {"q2_k", 256, 84, 1, 88518789.3421402},      {"q3_k", 256, 110, 1, 1177280077.75},
      {"q4_k", 256, 144, 1, 294145.94107437134},   {"q5_k", 256, 176, 1, -5944003.306371689},
      {"q6_k", 256, 210, 98, 3699948928.9570312},  {"q8_k", 256, 292, 1, 3.8926500232736314e-20},
      {"iq4_nl", 32, 18, 1, -102172.81678771973},  {"iq4_xs", 256, 136, 1, -6453472.052825928},
      {"tq1_0", 256, 54, 98, 222045.719247818},    {"tq2_0", 256, 66, 1, 1706172.4331054688},
      {"mxfp4", 32, 17, 1, 6.145249367228755e-34}, {"nvfp4", 64, 36, 1, 17340.7568359375},
  };
  for (const Case& row : cases) {
    std::vector<std::uint8_t> bytes;
    for (std::int64_t index = 0; index < 2 * row.bytes; ++index) {
      bytes.push_back(static_cast<std::uint8_t>((index * index * 7 + index * 29 + row.seed) % 251));
    }
    Sketch sketch(29);
    sketch.output(sketch.node("DequantizePacked", {sketch.input(uint8s({2 * row.bytes}, bytes))},
                              packed(row.format, {2, row.elements})));
    const Tensor output = run_everywhere(sketch)[0].tensor();
    double sum = 0;
    double weight = 0;
    for (const float element : output.elements<float>()) {
      sum += element * ++weight;
    }
    EXPECT_EQ(sum, row.weighted_sum) << row.format;
  }
}

TEST(DequantizePacked, ConvertsToTheOutputType) {
  // The scale is 0x3C3C as float16, and each code is 0x3C.
  const Tensor block = uint8s({34}, std::vector<std::uint8_t>(34, 0x3C));
  expect_outputs({
      {"DequantizePacked",
       29,
       packed("q8_0", {32}, ElementType::kFloat64),
       {block},
       {doubles({32}, std::vector<double>(32, 63.515625))}},
      {"DequantizePacked",
       29,
       packed("q8_0", {32}, ElementType::kBFloat16),
       {block},
       {from_bits(ElementType::kBFloat16, {32}, std::vector<std::uint64_t>(32, 0x427E))}},
      {"DequantizePacked", 29, packed("q8_0", {0, 32}), {uint8s({0}, {})}, {floats({0, 32}, {})}},
  });
}

TEST(DequantizePacked, ChecksTheFormatAndTheLengths) {
  const Tensor byte = uint8s({1}, {0});
  expect_errors({
      {"DequantizePacked", 29, packed("iq2_xs", {256}), {byte}, "'gguf:iq2_xs' is not supported"},
      {"DequantizePacked", 29, packed("q4_0", {32, 1}), {byte}, "must end in a multiple of 32"},
      {"DequantizePacked", 29, packed("q4_0", {-1, 32}), {byte}, "no negative length"},
      {"DequantizePacked", 29, packed("q4_0", {2, 32}), {byte}, "a vector of 2 blocks of 18 bytes"},
  });
}

}  // namespace
}  // namespace samebit::testing
