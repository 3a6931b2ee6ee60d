#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

std::string blocked(const std::string& op_type) {
  return "com.microsoft.nchwc." + op_type;
}

TEST(BlockedOperators, PadChannelsToWholeBlocksAndCutThemOffAgain) {
  const Tensor padded = floats({1, 8, 1, 1}, {1, 2, 0, 0, 0, 0, 0, 0});
  expect_outputs({
      {blocked("ReorderInput"), 1, {}, {counting({1, 2, 1, 1})}, {padded}},
      {blocked("ReorderInput"), 1, {{"channels_last", 1}}, {counting({1, 1, 1, 2})}, {padded}},
      {blocked("ReorderOutput"), 1, {{"channels", 2}}, {padded}, {counting({1, 2, 1, 1})}},
      {blocked("ReorderOutput"),
       1,
       {{"channels", 2}, {"channels_last", 1}},
       {counting({1, 8, 1, 2})},
       {floats({1, 1, 2, 2}, {1, 3, 2, 4})}},
  });
  expect_errors({{blocked("ReorderOutput"), 1, {}, {padded}, "'channels'"}});
}

/// The weights are initializers, since their shape must show the block size when the model loads.
Tensor convolve(const Tensor& x, const std::vector<Tensor>& weights, Attributes attributes = {}) {
  Sketch sketch;
  std::vector<std::string> operands = {sketch.input(x)};
  for (const Tensor& weight : weights) {
    operands.push_back(sketch.constant(weight));
  }
  sketch.output(sketch.node(blocked("Conv"), operands, std::move(attributes)));
  return run_everywhere(sketch).at(0).tensor();
}

TEST(BlockedOperators, ConvReadsFiltersThatLieSideBySide) {
  // Filter f, counted from 1, has the weights f and f + 8.
  const Tensor x = floats({1, 2, 1, 1}, {1, -1});
  const Tensor filters = counting({8, 2, 1, 1});
  EXPECT_TRUE(same_tensor(convolve(x, {filters, counting({8})}),
                          floats({1, 8, 1, 1}, {-7, -6, -5, -4, -3, -2, -1, 0})));
  EXPECT_TRUE(same_tensor(
      convolve(x, {filters, counting({8}), counting({1, 8, 1, 1})}, {{"activation", "Relu"}}),
      floats({1, 8, 1, 1}, {0, 0, 0, 0, 2, 4, 6, 8})));
  // With 8 channels, filter f has the weight 8 * c + f for channel c.
  const Tensor third = floats({1, 8, 1, 1}, {0, 0, 1, 0, 0, 0, 0, 0});
  EXPECT_TRUE(same_tensor(convolve(third, {counting({8, 8, 1, 1})}),
                          floats({1, 8, 1, 1}, {17, 18, 19, 20, 21, 22, 23, 24})));
  EXPECT_TRUE(contains(error_of([&] { convolve(x, {counting({3, 2, 1, 1})}); }),
                       "cannot lie in blocks of 8 channels"));
}

TEST(BlockedOperators, PoolAndUpsampleEachChannel) {
  const Tensor x = floats({1, 1, 1, 2}, {1, 3});
  const Attributes window = {{"kernel_shape", Ints{1, 2}}};
  const Tensor mean = floats({1, 1, 1, 1}, {2});
  const Tensor largest = floats({1, 1, 1, 1}, {3});
  const Ints twice = {1, 1, 1, 2};
  expect_outputs({
      {blocked("AveragePool"), 1, window, {x}, {mean}},
      {blocked("MaxPool"), 1, window, {x}, {largest}},
      {blocked("GlobalAveragePool"), 1, {}, {x}, {mean}},
      {blocked("GlobalMaxPool"), 1, {}, {x}, {largest}},
      {blocked("Upsample"), 1, {{"scales", twice}}, {x}, {floats({1, 1, 1, 4}, {1, 1, 3, 3})}},
      {blocked("Upsample"),
       1,
       {{"scales", twice}, {"mode", "linear"}},
       {x},
       {floats({1, 1, 1, 4}, {1, 2, 3, 3})}},
  });
  expect_errors(
      {{blocked("Upsample"), 1, {{"scales", Ints{1, 2, 1, 1}}}, {x}, "must be 1, 1 and"}});
}

}  // namespace
}  // namespace samebit::testing
