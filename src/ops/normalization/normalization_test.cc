#include <random>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Tensor noise(const Shape& shape, std::mt19937& random) {
  std::vector<float> elements(shape.element_count());
  for (float& element : elements) {
    element = static_cast<float>(random() % 20'001) / 777 - 9;
  }
  return floats(shape, elements);
}

TEST(LayerNormalization, HasTheBitsOfItsSpelledOutGraph) {
  std::mt19937 random(1);
  for (const std::int64_t length : {1, 7, 384, 4200}) {
    Sketch sketch(17);
    const auto x = sketch.input(noise({3, length}, random));
    const auto scale = sketch.constant(noise({length}, random));
    const auto bias = sketch.constant(noise({length}, random));
    const Attributes last_axis = {{"axes", Ints{-1}}};
    const auto centred = sketch.node("Sub", {x, sketch.node("ReduceMean", {x}, last_axis)});
    const auto squares = sketch.node("Pow", {centred, sketch.constant(floats({}, {2}))});
    const auto variance = sketch.node("ReduceMean", {squares}, last_axis);
    const auto guarded = sketch.node("Add", {variance, sketch.constant(floats({}, {1e-5F}))});
    const auto standard = sketch.node("Div", {centred, sketch.node("Sqrt", {guarded})});
    sketch.output(sketch.node("Add", {sketch.node("Mul", {standard, scale}), bias}));
    sketch.output(sketch.node("LayerNormalization", {x, scale, bias}));
    const std::vector<Value> outputs = run_everywhere(sketch, {1, 3});
    EXPECT_TRUE(same_tensor(outputs[1].tensor(), outputs[0].tensor())) << length;
  }
}

TEST(LayerNormalization, CentresFirstBroadcastsItsParametersAndGivesStatistics) {
  const Attributes exact = {{"epsilon", 0.0F}};
  const Tensor rows = floats({2, 2}, {1, 5, 1e7, 1e7 + 2});
  const Tensor ones = floats({2}, {1, 1});
  expect_outputs({
      {"LayerNormalization",
       17,
       exact,
       {rows, ones},
       {floats({2, 2}, {-1, 1, -1, 1}), floats({2, 1}, {3, 1e7 + 1}), floats({2, 1}, {0.5, 1})}},
      {"LayerNormalization",
       11,
       exact,
       {rows, floats({2, 1}, {2, 3}), floats({}, {10})},
       {floats({2, 2}, {8, 12, 7, 13})}},
      {"LayerNormalization",
       17,
       {{"axis", 0}, {"epsilon", 12.0F}},
       {doubles({2, 2}, {1, 1, 5, 5}), doubles({2}, {2, 4})},
       {doubles({2, 2}, {-1, -2, 1, 2}), floats({1, 1}, {3})}},
      {"LayerNormalization",
       17,
       {{"epsilon", 0.0F}, {"stash_type", 16}},
       {floats({2}, {1, 5}), ones},
       {floats({2}, {-1, 1}), from_bits(ElementType::kBFloat16, {1}, {0x4040})}},
      {"LayerNormalization", 17, {}, {floats({0, 2}, {}), ones}, {floats({0, 2}, {})}},
      {"LayerNormalization",
       17,
       {},
       {floats({1, 0}, {}), floats({0}, {})},
       {floats({1, 0}, {}), floats({1, 1}, {kNan})}},
  });
}

TEST(BatchNormalization, ScalesAndShiftsEachChannel) {
  const Tensor scale = floats({2}, {2, 1});
  const Tensor bias = floats({2}, {10, 20});
  const Tensor mean = floats({2}, {1, 3});
  const Tensor variance = floats({2}, {3, 15});
  const Tensor x = floats({1, 2, 2}, {1, 2, 3, 7});
  const Tensor y = floats({1, 2, 2}, {10, 11, 20, 21});
  const Attributes epsilon = {{"epsilon", 1.0F}};
  const Tensor one = floats({1}, {1});
  const Tensor zero = floats({1}, {0});
  expect_outputs({
      {"BatchNormalization", 15, epsilon, {x, scale, bias, mean, variance}, {y}},
      {"BatchNormalization",
       6,
       {{"epsilon", 1.0F}, {"is_test", 1}},
       {x, scale, bias, mean, variance},
       {y}},
      {"BatchNormalization",
       15,
       epsilon,
       {x, scale, bias, doubles({2}, {1, 3}), doubles({2}, {3, 15})},
       {y}},
      {"BatchNormalization",
       9,
       epsilon,
       {floats({2}, {1, 2}), one, one, zero, zero},
       {floats({2}, {2, 3})}},
      {"BatchNormalization",
       7,
       {{"epsilon", 1.0F}, {"spatial", 0}},
       {floats({2, 1, 2}, {1, 3, 2, 7}), scale.reshaped({1, 2}), bias.reshaped({1, 2}),
        mean.reshaped({1, 2}), variance.reshaped({1, 2})},
       {floats({2, 1, 2}, {10, 20, 11, 21})}},
      // The product 4097 * 4097 is rounded before the shift, which a fused step would make 8193.
      {"BatchNormalization",
       15,
       epsilon,
       {floats({1, 1}, {4097}), floats({1}, {4097}), floats({1}, {-0x1p24F}), zero, zero},
       {floats({1, 1}, {8192})}},
  });
}

TEST(BatchNormalization, UsesAndBlendsTheBatchsStatisticsInTraining) {
  const auto single = [](float value) { return floats({1}, {value}); };
  const std::vector<Tensor> inputs = {floats({2, 1, 2}, {1, 5, 5, 1}), single(2), single(10),
                                      single(7), single(8)};
  const Tensor y = floats({2, 1, 2}, {8, 12, 12, 8});
  const Attributes training = {{"epsilon", 0.0F}, {"momentum", 0.75F}, {"training_mode", 1}};
  expect_outputs({
      {"BatchNormalization", 15, training, inputs, {y, single(6), single(7)}},
      {"BatchNormalization", 15, training, inputs, {y}},
      {"BatchNormalization",
       9,
       {{"epsilon", 0.0F}, {"momentum", 0.75F}},
       inputs,
       {y, single(6), single(7), single(3), single(4)}},
  });
}

TEST(Normalizations, RefuseWhatTheyCannotRun) {
  const Tensor x = floats({1, 2}, {1, 2});
  const Tensor two = floats({2}, {1, 1});
  const Tensor three = floats({3}, {1, 1, 1});
  expect_errors({
      {"LayerNormalization",
       17,
       {},
       {x, three},
       "the scale has shape [3], which does not broadcast"},
      {"LayerNormalization", 17, {}, {x, two, floats({2, 1}, {1, 1})}, "the bias has shape [2, 1]"},
      {"LayerNormalization", 17, {{"axis", 2}}, {x, two}, "axis 2 is out of range for rank 2"},
      {"BatchNormalization",
       15,
       {},
       {x, two, two, three, two},
       "input 3 has shape [3], but data of shape [1, 2] needs [2]"},
      {"BatchNormalization", 15, {}, {x, two, two, two, two}, "'training_mode' is not 1", 3},
  });
}

TEST(RmsNormalization, DividesByTheRootMeanSquareIntoTheTypeOfTheScale) {
  const Tensor x = floats({2, 2}, {2, -2, 1, 7});
  const Attributes exact = {{"epsilon", 0.0F}};
  expect_outputs({
      {"RMSNormalization",
       23,
       exact,
       {x, floats({2}, {1, 2})},
       {floats({2, 2}, {1, -2, 0.2F, 2.8F})}},
      {"RMSNormalization",
       23,
       exact,
       {x, doubles({}, {1})},
       {doubles({2, 2}, {1, -1, 0.2F, 1.4F})}},
      {"SimplifiedLayerNormalization",
       14,
       {{"axis", 0}, {"epsilon", 1.5F}},
       {x, floats({}, {4})},
       {x, floats({1, 1}, {0.25})}},
  });
  expect_errors({
      {"RMSNormalization", 23, {}, {x, floats({3}, {1, 2, 3})}, "the scale has shape [3]"},
      {"RMSNormalization", 23, {}, {x, x}, "the operator has no output 1", 2},
  });
}

}  // namespace
}  // namespace samebit::testing
