#include <string>
#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(DeformConv, MovesAndMasksTheTapsOfEachOffsetGroup) {
  const Tensor input = floats({1, 2, 2}, {2, 4, 20, 40});
  const Tensor offsets = floats({1, 2, 2}, {0.5, 0.5, 1, -9});
  expect_outputs({
      {"DeformConv",
       22,
       {{"offset_group", 2}},
       {input, counting({1, 2, 1}), offsets},
       {floats({1, 1, 2}, {83, 2})}},
      {"DeformConv",
       19,
       {{"offset_group", 2}, {"group", 2}},
       {input, counting({2, 1, 1}), offsets, counting({2}), counting({1, 2, 2})},
       {floats({1, 2, 2}, {4, 5, 242, 2})}},
  });
  expect_errors({
      {"DeformConv", 22, {}, {input, counting({1, 2, 1}), offsets}, "must have [1, 1, 2]"},
      {"DeformConv",
       22,
       {{"offset_group", 3}},
       {input, counting({1, 2, 1}), offsets},
       "3 offset groups"},
  });
}

TEST(DeformConv, HasTheBitsOfConvWithoutOffsets) {
  std::vector<float> numbers;
  for (int index = 1; index <= 24; ++index) {
    numbers.push_back(1 / static_cast<float>(index));
  }
  Sketch sketch(22);
  const std::string x = sketch.input(floats({1, 2, 3, 4}, numbers));
  const std::string w = sketch.input(floats({2, 2, 2, 3}, numbers));
  const std::string offsets = sketch.input(floats({1, 12, 3, 2}, std::vector<float>(72)));
  const Attributes window = {{"pads", Ints{1, 1, 0, 1}}, {"strides", Ints{1, 2}}};
  sketch.output(sketch.node("DeformConv", {x, w, offsets}, window));
  sketch.output(sketch.node("Conv", {x, w}, window));
  const std::vector<Value> outputs = run_everywhere(sketch);
  EXPECT_TRUE(same_tensor(outputs[0].tensor(), outputs[1].tensor()));
}

}  // namespace
}  // namespace samebit::testing
