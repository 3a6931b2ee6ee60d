#include <cmath>
#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Relu, PropagatesNanGivesPlusZeroAndKeepsIntegersExact) {
  expect_outputs({
      {"Relu", 14, {}, {floats({4}, {-1, -0.0F, 2, kNan})}, {floats({4}, {0, 0, 2, kNan})}},
      {"Relu", 14, {}, {list({-5, INT64_MAX - 1})}, {list({0, INT64_MAX - 1})}},
  });
}

TEST(LeakyRelu, ScalesOnlyNegativeNumbers) {
  expect_outputs({
      {"LeakyRelu", 16, {}, {floats({3}, {-1, 2, kNan})}, {floats({3}, {-0.01F, 2, kNan})}},
      {"LeakyRelu",
       6,
       {{"alpha", 3.0F}},
       {doubles({3}, {-1, -0.0, 2})},
       {doubles({3}, {-3, -0.0, 2})}},
  });
}

TEST(SigmoidAndTanh, ReachTheirLimitsWithoutPassingThem) {
  const Tensor tails = floats({5}, {-kInfinity, -200, 0, 200, kInfinity});
  expect_outputs({
      {"Sigmoid", 13, {}, {tails}, {floats({5}, {0, 0, 0.5, 1, 1})}},
      {"Tanh", 13, {}, {tails}, {floats({5}, {-1, -1, 0, 1, 1})}},
      {"Sigmoid", 13, {}, {doubles({}, {std::log(3.0)})}, {doubles({}, {0.75})}, 1e-15},
      {"Tanh", 13, {}, {doubles({}, {std::log(3.0)})}, {doubles({}, {0.8})}, 1e-15},
  });
}

TEST(Clip, TakesItsBoundsFromInputsOrOldAttributes) {
  const Tensor input = floats({4}, {-kInfinity, 1, kInfinity, kNan});
  const Tensor zero = floats({}, {0});
  const Tensor six = floats({1}, {6});
  expect_outputs({
      {"Clip", 13, {}, {input, zero, six}, {floats({4}, {0, 1, 6, kNan})}},
      {"Clip", 6, {{"min", 0.0F}, {"max", 6.0F}}, {input}, {floats({4}, {0, 1, 6, kNan})}},
      {"Clip", 1, {{"max", 6.0F}}, {doubles({2}, {-1e300, 7})}, {doubles({2}, {-1e300, 6})}},
      {"Clip", 11, {}, {input, Tensor(), six}, {floats({4}, {-kInfinity, 1, 6, kNan})}},
      {"Clip", 13, {}, {input}, {input}},
      {"Clip", 13, {}, {input, six, zero}, {floats({4}, {0, 0, 0, kNan})}},
      {"Clip", 13, {}, {floats({}, {-0.0F}), zero, six}, {zero}},
      {"Clip", 13, {}, {six, floats({}, {kNan})}, {floats({1}, {kNan})}},
      {"Clip",
       13,
       {},
       {list({1, 0x80000000, 0x1'00000000}), list({2}), list({0xFFFFFFFF})},
       {list({2, 0x80000000, 0xFFFFFFFF})}},
  });
}

TEST(Clip, RefusesBoundsThatAreNotOneNumberOfTheInputsType) {
  const Tensor input = floats({2}, {1, 2});
  expect_errors({
      {"Clip", 13, {}, {input, input}, "'min' must have one element, but has the shape [2]"},
      {"Clip", 13, {}, {input, Tensor(), floats({0}, {})}, "'max' must have one element"},
      {"Clip", 13, {}, {input, list({1})}, "input 1 is int64, but must be float32"},
      {"Clip", 13, {{"min", 0.0F}}, {input}, "attribute 'min' is not known at opset 13"},
  });
}

TEST(PiecewiseLinearActivations, AreExactAtTheirCorners) {
  const Tensor x = floats({5}, {-3, -0.5, 1, 3, kNan});
  const auto five = [](const std::vector<float>& elements) { return floats({5}, elements); };
  expect_outputs({
      {"ThresholdedRelu", 10, {}, {x}, {five({0, 0, 0, 3, 0})}},
      {"HardSigmoid", 6, {{"alpha", 0.5F}}, {x}, {five({0, 0.25, 1, 1, kNan})}},
      {"HardSwish", 14, {}, {floats({4}, {-3, 0, 1.5, 3})}, {floats({4}, {-0.0F, 0, 1.125, 3})}},
      {"Shrink", 9, {{"bias", 2.0F}}, {x}, {five({-1, 0, -1, 1, 0})}},
      {"Shrink",
       9,
       {{"bias", 1.5F}, {"lambd", 1.5F}},
       {list({-2, -1, 1, INT64_MAX})},
       {list({-1, 0, 0, INT64_MAX - 1})}},
      {"Shrink",
       9,
       {{"bias", 2.0F}},
       {Tensor::of<std::uint8_t>({2}, {0, 1})},
       {Tensor::of<std::uint8_t>({2}, {0, 255})}},
  });
}

TEST(SmoothActivations, MatchTheirSpecifiedFormulas) {
  const Tensor x = doubles({2}, {-1, 2});
  const auto of = [](double (*function)(double)) {
    return doubles({2}, {function(-1), function(2)});
  };
  const Tensor gelu = of([](double v) { return v * std::erfc(-v / std::sqrt(2.0)) / 2; });
  const Tensor tanh_gelu = of([](double v) {
    return v / (1 + std::exp(-std::sqrt(8 / std::acos(-1.0)) * (v + 0.044715 * std::pow(v, 3))));
  });
  const double tail = std::exp(-1.0) - 1;
  const Attributes two = {{"alpha", 2.0F}};
  const Tensor zeros = doubles({2}, {0, 0});
  expect_outputs({
      {"Elu", 1, two, {x}, {doubles({2}, {2 * tail, 2})}, 1e-15},
      {"Celu", 12, two, {x}, {doubles({2}, {2 * (std::exp(-0.5) - 1), 2})}, 1e-15},
      {"Selu", 1, {}, {x}, {doubles({2}, {1.0507 * 1.6732 * tail, 2.1014})}, 1e-7},
      {"Selu",
       6,
       {},
       {x},
       {doubles({2}, {1.0507010221481323 * 1.6732631921768188 * tail, 2.1014020442962646})},
       1e-15},
      {"Softsign", 1, {}, {x}, {doubles({2}, {-0.5, 2.0 / 3})}},
      {"Softplus", 1, {}, {x}, {of([](double v) { return std::log(1 + std::exp(v)); })}, 1e-15},
      {"Mish",
       18,
       {},
       {x},
       {of([](double v) { return v * std::tanh(std::log(1 + std::exp(v))); })},
       1e-15},
      {"Swish", 24, two, {x}, {of([](double v) { return v / (1 + std::exp(-2 * v)); })}, 1e-15},
      {"com.microsoft.QuickGelu",
       1,
       {},
       {x},
       {of([](double v) { return v / (1 + std::exp(-1.702 * v)); })},
       1e-7},
      {"Gelu", 20, {}, {x}, {gelu}, 1e-15},
      {"com.microsoft.Gelu", 1, {}, {x}, {gelu}, 1e-15},
      {"com.microsoft.BiasGelu", 1, {}, {zeros, x}, {gelu}, 1e-15},
      {"Gelu", 20, {{"approximate", "tanh"}}, {x}, {tanh_gelu}, 1e-15},
      {"com.microsoft.FastGelu", 1, {}, {x}, {tanh_gelu}, 1e-15},
      {"com.microsoft.FastGelu", 1, {}, {zeros, x}, {tanh_gelu}, 1e-15},
  });
}

TEST(SmoothActivations, NeitherOverflowNorCancel) {
  expect_outputs({
      {"Softplus",
       22,
       {},
       {floats({3}, {-kInfinity, 200, kInfinity})},
       {floats({3}, {0, 200, kInfinity})}},
      {"Softsign", 22, {}, {floats({2}, {-kInfinity, kInfinity})}, {floats({2}, {-1, 1})}},
      {"Elu", 22, {}, {floats({2}, {-1e-20F, -kInfinity})}, {floats({2}, {-1e-20F, -1})}},
      {"Mish", 22, {}, {floats({2}, {-200, 200})}, {floats({2}, {-0.0F, 200})}},
  });
}

TEST(Gelu, HasTheBitsOfTheGraphThatPyTorchSpellsOut) {
  std::vector<float> elements;
  for (int step = -600; step < 600; ++step) {
    elements.push_back(static_cast<float>(step) / 97);
  }
  Sketch sketch;
  const auto with = [&](const char* op_type, const std::string& value, float number) {
    return sketch.node(op_type, {value, sketch.constant(floats({}, {number}))});
  };
  const std::string x = sketch.input(floats({1200}, elements));
  const std::string gate = with("Add", sketch.node("Erf", {with("Div", x, std::sqrt(2.0F))}), 1);
  sketch.output(with("Mul", sketch.node("Mul", {x, gate}), 0.5));
  sketch.output(sketch.node("Gelu", {x}));
  const std::vector<Value> results = run_everywhere(sketch);
  EXPECT_TRUE(same_tensor(results[1].tensor(), results[0].tensor()));
}

TEST(PRelu, AlignsItsSlopeAtTheEndOrBeforeOpset7AtTheChannels) {
  const Tensor x = floats({1, 2, 2}, {-1, -1, -1, 5});
  const Tensor slope = floats({2}, {2, 3});
  expect_outputs({
      {"PRelu", 16, {}, {x, slope}, {floats({1, 2, 2}, {-2, -3, -2, 5})}},
      {"PRelu", 6, {}, {x, slope}, {floats({1, 2, 2}, {-2, -2, -3, 5})}},
      {"PRelu", 9, {}, {list({-INT64_MAX, 1}), list({-1})}, {list({INT64_MAX, 1})}},
  });
}

TEST(Activations, RefuseParametersThatDoNotFit) {
  const Tensor one = floats({1}, {1});
  const Tensor two = floats({2}, {1, 2});
  expect_errors({
      {"PRelu",
       16,
       {},
       {floats({3}, {1, 2, 3}), two},
       "the slope has shape [2], which does not broadcast"},
      {"Gelu", 20, {{"approximate", "fast"}}, {one}, "must be one of none, tanh"},
      {"com.microsoft.BiasGelu", 1, {}, {one}, "input 1 is required"},
      {"com.microsoft.BiasGelu", 1, {}, {two, one}, "must match the last axis of [2]"},
  });
}

TEST(PRelu, BroadcastsItsInputToALargerSlope) {
  expect_outputs({
      {"PRelu",
       16,
       {},
       {floats({2}, {-1, 4}), floats({2, 1}, {2, 3})},
       {floats({2, 2}, {-2, 4, -3, 4})}},
  });
}

}  // namespace
}  // namespace samebit::testing
