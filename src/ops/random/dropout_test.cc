#include <algorithm>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Tensor flag(bool value) {
  return Tensor::of<bool>({}, {value});
}

TEST(Dropout, KeepsEveryElementOutsideTraining) {
  const Tensor input = counting({2});
  const Tensor mask = Tensor::of<bool>({2}, {true, true});
  expect_outputs({
      {"Dropout", 6, {{"is_test", 1}, {"ratio", 0.5F}}, {input}, {input}},
      {"Dropout", 7, {}, {input}, {input, floats({2}, {1, 1})}},
      {"Dropout", 10, {{"ratio", 0.2F}}, {input}, {input, mask}},
      {"Dropout", 22, {{"seed", 3}}, {input, floats({}, {0.5}), flag(false)}, {input, mask}},
      {"Dropout", 22, {}, {input, doubles({}, {0}), flag(true)}, {input}},
  });
}

TEST(Dropout, InTrainingDropsItsRatioAndScalesTheRest) {
  Tensor threes(ElementType::kFloat32, {10'000});
  std::ranges::fill(threes.elements<float>(), 3);
  for (const int opset : {6, 22}) {
    Sketch sketch(opset);
    std::vector<std::string> inputs = {sketch.input(threes)};
    Attributes attributes;
    if (opset < 12) {
      attributes.set("ratio", 0.75F);
    } else {
      inputs.push_back(sketch.constant(doubles({}, {0.75})));
      inputs.push_back(sketch.input(flag(true)));
    }
    const auto outputs = sketch.node_with_outputs(2, "Dropout", inputs, attributes);
    const std::string mask = sketch.node("Cast", {outputs[1]}, {{"to", 1}});
    sketch.output(outputs[0]);
    sketch.output(sketch.node("Mul", {mask, sketch.constant(floats({}, {12}))}));
    const std::vector<Value> results = run_everywhere(sketch, {1, 3});
    EXPECT_TRUE(same_tensor(results[0].tensor(), results[1].tensor()));
    // The standard deviation is 43.
    EXPECT_NEAR(std::ranges::count(results[0].tensor().elements<float>(), 12), 2500, 175);
  }
}

TEST(Dropout, TrainsInFloat8) {
  Sketch sketch(22);
  const Tensor ones =
      from_bits(ElementType::kFloat8E4M3FN, {64}, std::vector<std::uint64_t>(64, 0x38));
  const std::string output =
      sketch.node("Dropout", {sketch.input(ones), "", sketch.constant(flag(true))});
  sketch.output(sketch.node("Cast", {output}, {{"to", 1}}));
  const Tensor result = run_everywhere(sketch)[0].tensor();
  const auto kept = std::ranges::count(result.elements<float>(), 2);
  EXPECT_NEAR(kept, 32, 16);
  EXPECT_EQ(std::ranges::count(result.elements<float>(), 0), 64 - kept);
}

TEST(Dropout, RefusesARatioThatIsNoChance) {
  const Tensor input = counting({2});
  expect_errors({
      {"Dropout", 22, {}, {input, floats({}, {1}), flag(true)}, "'ratio' is 1, but must be"},
      {"Dropout", 22, {}, {input, floats({}, {kNan}), flag(true)}, "'ratio' is nan"},
      {"Dropout", 22, {}, {input, input, flag(false)}, "'ratio' must have one element"},
      {"Dropout", 22, {}, {input, input}, "'ratio' must have one element"},
  });
}

}  // namespace
}  // namespace samebit::testing
