#include <cstdint>
#include <random>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Tensor small_integers(const Shape& shape, std::mt19937& random) {
  std::vector<float> elements(shape.element_count());
  for (float& element : elements) {
    element = static_cast<float>(random() % 9) - 4;
  }
  return floats(shape, elements);
}

/// A two-dimensional convolution as a textbook has it. On small integers every order is exact.
struct Textbook {
  float at(std::int64_t image, std::int64_t filter, std::int64_t row, std::int64_t column) const {
    const Shape& x = input.shape();
    const Shape& w = weights.shape();
    const std::int64_t first_channel = filter / (w[0] / groups) * w[1];
    float total = bias.elements<float>()[filter];
    for (std::int64_t term = 0; term < w[1] * w[2] * w[3]; ++term) {
      const std::int64_t channel = first_channel + term / (w[2] * w[3]);
      const std::int64_t down = row * strides[0] + term / w[3] % w[2] * dilations[0] - pads[0];
      const std::int64_t across = column * strides[1] + term % w[3] * dilations[1] - pads[1];
      if (down >= 0 && down < x[2] && across >= 0 && across < x[3]) {
        total += input.elements<float>()[((image * x[1] + channel) * x[2] + down) * x[3] + across] *
                 weights.elements<float>()[filter * w[1] * w[2] * w[3] + term];
      }
    }
    return total;
  }

  Tensor output() const {
    Shape shape = {input.shape()[0], weights.shape()[0]};
    for (const std::size_t axis : {0, 1}) {
      const std::int64_t padded = input.shape()[axis + 2] + pads[axis] + pads[axis + 2];
      const std::int64_t span = (weights.shape()[axis + 2] - 1) * dilations[axis] + 1;
      shape.push_back((padded - span) / strides[axis] + 1);
    }
    std::vector<float> elements(shape.element_count());
    for (std::int64_t place = 0; place < std::ssize(elements); ++place) {
      const std::int64_t plane = place / (shape[2] * shape[3]);
      elements[place] =
          at(plane / shape[1], plane % shape[1], place / shape[3] % shape[2], place % shape[3]);
    }
    return floats(shape, elements);
  }

  std::int64_t groups;
  Tensor input;
  Tensor weights;
  Tensor bias;
  Ints strides;
  Ints dilations;
  Ints pads;
};

TEST(Conv, AgreesWithTheTextbookOnRandomGeometries) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return static_cast<std::int64_t>(random() % most) + 1; };
  for (int trial = 0; trial < 30; ++trial) {
    const std::int64_t groups = up_to(3);
    const std::int64_t channels = up_to(3);
    const std::int64_t filters = groups * up_to(3);
    const Textbook conv{
        groups,
        small_integers({up_to(2), groups * channels, 4 + up_to(9), 4 + up_to(9)}, random),
        small_integers({filters, channels, up_to(3), up_to(3)}, random),
        small_integers({filters}, random),
        {up_to(3), up_to(3)},
        {up_to(2), up_to(2)},
        {up_to(4) - 1, up_to(4) - 1, up_to(4) - 1, up_to(4) - 1}};
    Sketch sketch;
    sketch.output(sketch.node(
        "Conv",
        {sketch.input(conv.input), sketch.constant(conv.weights), sketch.constant(conv.bias)},
        {{"group", groups},
         {"strides", conv.strides},
         {"dilations", conv.dilations},
         {"pads", conv.pads}}));
    EXPECT_TRUE(same_tensor(run_everywhere(sketch, {1, 3})[0].tensor(), conv.output())) << trial;
  }
}

TEST(Conv, RunsAtAnyRankAndOnEmptyTensors) {
  const Tensor row = floats({1, 1, 4}, {1, 2, 3, 4});
  const Tensor kernel = floats({1, 1, 3}, {100, 10, 1});
  expect_outputs({
      {"Conv",
       11,
       {{"auto_pad", "SAME_UPPER"}, {"dilations", Ints{2}}},
       {row, kernel},
       {floats({1, 1, 4}, {13, 24, 130, 240})}},
      {"Conv",
       1,
       {{"kernel_shape", Ints{2, 1, 1}}},
       {doubles({1, 1, 2, 1, 2}, {1, 2, 3, 4}), doubles({1, 1, 2, 1, 1}, {10, 1})},
       {doubles({1, 1, 1, 1, 2}, {13, 24})}},
      {"Conv", 22, {}, {floats({0, 1, 4}, {}), kernel}, {floats({0, 1, 2}, {})}},
      {"Conv",
       22,
       {},
       {floats({1, 0, 2}, {}), floats({1, 0, 1}, {}), floats({1}, {5})},
       {floats({1, 1, 2}, {5, 5})}},
      {"Conv",
       22,
       {{"pads", Ints{2, 1}}},
       {floats({1, 1, 0}, {}), kernel},
       {floats({1, 1, 1}, {0})}},
  });
}

TEST(Conv, TakesTermsByKernelPositionThenChannelWithPaddingAndThenTheBias) {
  const Tensor ones = floats({1, 2, 2}, {1, 1, 1, 1});
  expect_outputs({
      // By channel first, the 1 would be lost next to 2^24, and the result would be 2.
      {"Conv",
       22,
       {},
       {floats({1, 2, 2}, {0x1p24F, 1, -0x1p24F, 2}), ones},
       {floats({1, 1, 1}, {3})}},
      {"Conv", 22, {}, {ones, ones, floats({1}, {0x1p24F})}, {floats({1, 1, 1}, {0x1p24F + 4})}},
      {"Conv",
       22,
       {{"pads", Ints{1, 0}}},
       {floats({1, 1, 2}, {1, 1}), floats({1, 1, 2}, {kInfinity, 1})},
       {floats({1, 1, 2}, {kNan, kInfinity})}},
  });
}

TEST(Conv, RefusesShapesThatDoNotFit) {
  const Tensor input = floats({1, 2, 1}, {1, 2});
  const Tensor weights = floats({1, 1, 1}, {1});
  expect_errors({
      {"Conv", 22, {}, {input, weights}, "has 2 channels, but the weights [1, 1, 1] take 1"},
      {"Conv", 22, {{"group", 2}}, {input, weights}, "do not divide into 2 groups"},
      {"Conv", 22, {{"group", 0}}, {input, weights}, "attribute 'group' is 0"},
      {"Conv", 22, {}, {input, input, floats({2}, {1, 2})}, "the bias has shape [2]"},
      {"Conv",
       22,
       {{"kernel_shape", Ints{3}}},
       {input, input},
       "'kernel_shape' is [3], but the weights have shape [1, 2, 1]"},
      {"Conv", 22, {}, {input, floats({1, 2}, {1, 2})}, "the weights have shape [1, 2]"},
      {"Conv", 22, {}, {input, floats({1, 2, 0}, {})}, "the kernel's shape is [0]"},
      {"Conv", 22, {}, {floats({2}, {1, 2}), input}, "needs one of rank 3"},
  });
}

}  // namespace
}  // namespace samebit::testing
