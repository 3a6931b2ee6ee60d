// Quantizing without a division can go wrong only beside a tie, which few generated numbers are.

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// Between 1 and 2.
float significand(std::mt19937& random) {
  return 1 + static_cast<float>(random() >> 9U) * 0x1p-23F;
}

/// Floats on and beside each number whose quotient is a tie, and some that are far out of range.
/// Each is followed by harmless ones, since one near a tie has its neighbours divided too.
std::vector<float> around_ties(float scale) {
  constexpr std::size_t kSpacing = 65;
  std::vector numbers{kNan, kInfinity, -kInfinity, 3e38F, -3e38F, 1e-45F, -0.0F};
  for (int whole = -260; whole < 260; ++whole) {
    const auto bits = std::bit_cast<std::int32_t>((static_cast<float>(whole) + 0.5F) * scale);
    for (const int step : {-40, -1, 0, 1, 40}) {
      numbers.resize(numbers.size() + kSpacing - 1, 0);
      numbers.push_back(std::bit_cast<float>(bits + step));
    }
  }
  return numbers;
}

TEST(Quantization, RoundsEveryTieAsADivisionDoes) {
  std::mt19937 random(1);
  // The last two of these are too extreme for an estimate.
  std::vector scales{0.25F, 0x1.FFFFFEp-3F, 0x1p-40F, 0x1.2p40F};
  while (scales.size() < 20) {
    const auto exponent = static_cast<int>(random() % 79) - 39;
    scales.push_back(std::ldexp(significand(random), exponent));
  }
  for (const float scale : scales) {
    const std::vector<float> numbers = around_ties(scale);
    const auto zero = static_cast<std::uint8_t>(random());
    std::vector<std::uint8_t> bytes;
    const auto byte_of = [&](float x) {
      const float whole = std::isnan(x) ? 0 : std::nearbyint(x / scale);
      return static_cast<std::uint8_t>(std::clamp<float>(whole + static_cast<float>(zero), 0, 255));
    };
    for (const float x : numbers) {
      bytes.push_back(byte_of(x));
    }
    Sketch sketch;
    const Shape shape{std::ssize(numbers)};
    sketch.output(sketch.node("QuantizeLinear", {sketch.input(floats(shape, numbers)),
                                                 sketch.constant(floats({}, {scale})),
                                                 sketch.constant(uint8s({}, {zero}))}));
    EXPECT_TRUE(same_tensor(run_everywhere(sketch)[0].tensor(), uint8s(shape, bytes))) << scale;
  }
}

TEST(Quantization, OfASumOrAProductGivesTheDefinitionsBitsForEveryPairOfBytes) {
  std::mt19937 random(2);
  std::vector<std::uint8_t> left;
  std::vector<std::uint8_t> right;
  for (unsigned pair = 0; pair < 1U << 16U; ++pair) {
    left.push_back(static_cast<std::uint8_t>(pair));
    right.push_back(static_cast<std::uint8_t>(pair >> 8U));
  }
  for (int round = 0; round < 40; ++round) {
    Sketch sketch;
    const auto convert = [&](const char* op_type, const std::string& x, int exponent) {
      const float scale = std::ldexp(significand(random), exponent);
      return sketch.node(op_type,
                         {x, sketch.constant(floats({}, {scale})),
                          sketch.constant(uint8s({}, {static_cast<std::uint8_t>(random())}))});
    };
    const std::string a = convert("DequantizeLinear", sketch.input(uint8s({1 << 16}, left)), -6);
    const std::string b = convert("DequantizeLinear", sketch.input(uint8s({1 << 16}, right)), -6);
    // The finest scales saturate most results, and the rest are differences of large terms.
    sketch.output(convert("QuantizeLinear", sketch.node(round % 2 == 0 ? "Add" : "Mul", {a, b}),
                          -5 - round / 6));
    EXPECT_EQ(error_of([&] { run_everywhere(sketch); }), "") << round;
  }
}

TEST(Quantization, OfIntegerSumsGivesTheDefinitionsBitsWhereABiasCancelsMostOfThem) {
  constexpr std::int64_t kRows = 256;
  constexpr std::int64_t kColumns = 256;
  constexpr float kStep = 0.037F;
  std::mt19937 random(3);
  // Row r of the product is r + 255 * 127 in every column.
  std::vector<std::uint8_t> rows;
  for (std::int64_t row = 0; row < kRows; ++row) {
    rows.insert(rows.end(), {static_cast<std::uint8_t>(row), 255});
  }
  std::vector<std::int8_t> weights(kColumns, 1);
  weights.resize(2 * kColumns, 127);
  for (const float size : {0.004F, 0.03F, 0.2F}) {
    std::vector<float> scales;
    std::vector<float> biases;
    for (std::int64_t column = 0; column < kColumns; ++column) {
      scales.push_back(kStep * size * significand(random));
      biases.push_back(-scales.back() * (255 * 127 + 100 * significand(random)));
    }
    Sketch sketch;
    const auto number = [&](float x) { return sketch.constant(floats({}, {x})); };
    std::string x = sketch.node("MatMulInteger", {sketch.input(uint8s({kRows, 2}, rows)),
                                                  sketch.constant(int8s({2, kColumns}, weights))});
    x = sketch.node("Cast", {x}, {{"to", 1}});
    x = sketch.node("Mul", {x, sketch.constant(floats({kColumns}, scales))});
    x = sketch.node("Add", {x, sketch.constant(floats({kColumns}, biases))});
    // Both bounds are ties.
    x = sketch.node("Clip", {x, number(-20.5F * kStep), number(17.5F * kStep)});
    sketch.output(
        sketch.node("QuantizeLinear", {x, number(kStep), sketch.constant(int8s({}, {-7}))}));
    EXPECT_EQ(error_of([&] { run_everywhere(sketch); }), "") << size;
  }
}

}  // namespace
}  // namespace samebit::testing
