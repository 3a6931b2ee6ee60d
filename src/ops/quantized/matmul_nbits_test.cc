#include <cmath>
#include <random>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr const char* kNBits = "com.microsoft.MatMulNBits";

/// The given elements, and then zeros.
template <class T>
Tensor padded(Shape shape, std::vector<T> elements) {
  elements.resize(shape.element_count());
  return Tensor::of(std::move(shape), elements);
}
constexpr auto kBytes = padded<std::uint8_t>;

Attributes format(std::int64_t depth, std::int64_t columns, std::int64_t bits,
                  std::int64_t level = 0) {
  return {
      {"K", depth}, {"N", columns}, {"bits", bits}, {"block_size", 16}, {"accuracy_level", level}};
}

TEST(MatMulNBits, UnpacksEveryWidthAndFormOfZeroPoint) {
  const Tensor a = floats({1, 2}, {1, 10});
  const Tensor two = floats({1}, {2});
  // Weights 3 and 10 at terms 0 and 16, which these activations pick out.
  const Tensor ends = padded<float>({17}, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1});
  const Tensor blocks = kBytes({1, 2, 8}, {3, 0, 0, 0, 0, 0, 0, 0, 10});
  const Tensor scales = floats({1, 2}, {1, 100});
  expect_outputs({
      {kNBits, 1, format(2, 1, 4), {a, kBytes({1, 1, 8}, {0xA3}), two}, {floats({1, 1}, {30})}},
      {kNBits, 1, format(2, 1, 2), {a, kBytes({1, 1, 4}, {0b1101}), two}, {floats({1, 1}, {18})}},
      {kNBits,
       1,
       format(2, 1, 8),
       {a, kBytes({1, 1, 16}, {0, 255}), two, Tensor(), Tensor(), two},
       {floats({1, 1}, {2286})}},
      {kNBits,
       1,
       format(17, 1, 4),
       {ends, blocks, scales, kBytes({1, 1}, {0x51})},
       {floats({1}, {502})}},
      {kNBits,
       1,
       format(17, 1, 4),
       {ends, blocks, scales, floats({2}, {0.5F, 9.5F})},
       {floats({1}, {52.5F})}},
      {kNBits,
       1,
       format(17, 1, 4),
       {ends, blocks, scales, kBytes({1}, {0x51}), padded<std::int32_t>({17}, {1})},
       {floats({1}, {-191})}},
      {kNBits,
       1,
       format(0, 1, 4, 4),
       {floats({1, 0}, {}), kBytes({1, 0, 8}, {}), floats({0}, {})},
       {floats({1, 1}, {0})}},
  });
}

TEST(MatMulNBits, QuantizesEachRowByBlockAtLevel4) {
  const Tensor ones = kBytes({1, 1, 8}, {0x99});
  const Tensor one = floats({1}, {1});
  // The scales are 1, 2, 0 and NaN. Both quotients of 2.5 round to 2.
  const Tensor a = floats({4, 2}, {127, 2.5F, -254, 5, 0, 0, kNan, 1});
  expect_outputs({
      {kNBits, 1, format(2, 1, 4, 4), {a, ones, one}, {floats({4, 1}, {129, -250, 0, kNan})}},
      {kNBits,
       1,
       format(2, 1, 4, 4),
       {a, ones, one, floats({1}, {8})},
       {floats({4, 1}, {129.5F, -249, 0, kNan})}},
  });
}

TEST(MatMulNBits, HasTheBitsOfItsDefinitionOnLongRows) {
  constexpr std::int64_t kDepth = 300;
  constexpr std::int64_t kBlocks = 19;
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<float>(random() % 20001) / 7000 - 1.5F; };
  std::vector<float> a(kDepth);
  std::vector<float> scales(kBlocks);
  std::vector<std::uint8_t> codes(kBlocks * 16);
  std::ranges::generate(a, draw);
  std::ranges::generate(scales, draw);
  std::ranges::generate(codes, [&] { return static_cast<std::uint8_t>(random()); });

  std::vector<float> weights;
  float by_block = 0;
  for (std::int64_t first = 0; first < kDepth; first += 16) {
    const std::int64_t last = std::min(first + 16, kDepth);
    float largest = 0;
    for (std::int64_t term = first; term < last; ++term) {
      weights.push_back(static_cast<float>(codes[term] - 128) * scales[first / 16]);
      largest = std::max(largest, std::abs(a[term]));
    }
    float sum = 0;
    for (std::int64_t term = first; term < last; ++term) {
      sum += std::nearbyint(a[term] / (largest / 127)) * static_cast<float>(codes[term] - 128);
    }
    by_block = std::fma(sum, (largest / 127) * scales[first / 16], by_block);
  }

  Sketch sketch;
  const std::vector inputs = {sketch.input(floats({kDepth}, a)),
                              sketch.constant(kBytes({1, kBlocks, 16}, codes)),
                              sketch.constant(floats({kBlocks}, scales))};
  sketch.output(sketch.node("MatMul", {inputs[0], sketch.constant(floats({kDepth, 1}, weights))}));
  sketch.output(sketch.node(kNBits, inputs, format(kDepth, 1, 8)));
  sketch.output(sketch.node(kNBits, inputs, format(kDepth, 1, 8, 4)));
  const std::vector<Value> outputs = run_everywhere(sketch);
  EXPECT_TRUE(same_tensor(outputs[1].tensor(), outputs[0].tensor()));
  EXPECT_TRUE(same_tensor(outputs[2].tensor(), floats({1}, {by_block})));
}

TEST(MatMulNBits, ChecksEverySize) {
  const Tensor a = floats({1, 2}, {1, 10});
  const Tensor b = kBytes({1, 1, 8}, {});
  const Tensor one = floats({1}, {1});
  expect_errors({
      {kNBits, 1, format(2, 1, 3), {a, b, one}, "'bits' is 3, but must be 2, 4 or 8"},
      {kNBits, 1, format(-2, 1, 4), {a, b, one}, "must be at least 0"},
      {kNBits, 1, {{"K", 2}, {"N", 1}, {"block_size", 24}}, {a, b, one}, "must be a power of two"},
      {kNBits, 1, format(3, 1, 4), {a, b, one}, "cannot multiply [1, 2] by [3, 1]"},
      {kNBits,
       1,
       format(2, 1, 8),
       {a, b, one},
       "B has shape [1, 1, 8], but the attributes call for [1, 1, 16]"},
      {kNBits, 1, format(2, 1, 4), {a, b, a}, "scales has shape [1, 2]"},
      {kNBits, 1, format(2, 1, 4), {a, b, one, b}, "zero_points has shape [1, 1, 8]"},
      {kNBits, 1, format(2, 1, 4), {a, b, one, Tensor(), Tensor(), a}, "bias has shape [1, 2]"},
      {kNBits,
       1,
       format(2, 1, 4),
       {a, b, one, Tensor(), padded<std::int32_t>({1}, {})},
       "g_idx has shape [1]"},
      {kNBits,
       1,
       format(2, 1, 4),
       {a, b, one, Tensor(), padded<std::int32_t>({2}, {0, 1})},
       "element 1 of g_idx is 1, but there are 1 blocks"},
  });
}

TEST(MatMulNBits, TakesEmptyWeightsForZeros) {
  const Tensor bias = floats({1, 2}, {3, 4});
  expect_outputs({
      {kNBits,
       1,
       format(1, 2, 4),
       {floats({1, 1}, {5}), kBytes({0, 0, 0}, {}), floats({0}, {}), {}, {}, bias},
       {bias}},
  });
}

}  // namespace
}  // namespace samebit::testing
