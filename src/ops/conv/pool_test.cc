#include <cstdint>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(MaxPool, LeavesItsPaddingOut) {
  const Attributes padded = {{"kernel_shape", Ints{2}}, {"pads", Ints{2, 1}}};
  const Tensor input = floats({1, 1, 2}, {-3, -5});
  const Tensor values = floats({1, 1, 4}, {-kInfinity, -3, -3, -5});
  expect_outputs({
      {"MaxPool", 22, padded, {input}, {values}},
      {"MaxPool", 8, padded, {input}, {values, int64s({1, 1, 4}, {-1, 0, 0, 1})}},
      {"MaxPool", 12, padded, {int8s({1, 1, 2}, {-3, -5})}, {int8s({1, 1, 4}, {-128, -3, -3, -5})}},
  });
}

TEST(MaxPool, PropagatesNanOrdersZerosAndPointsAtTheFirstOfEquals) {
  const Attributes pairs = {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}};
  const Tensor input =
      floats({1, 1, 10}, {1, kNan, kNan, 1, -0.0F, 0, 2, 2, -kInfinity, -kInfinity});
  const Tensor values = floats({1, 1, 5}, {kNan, kNan, 0, 2, -kInfinity});
  expect_outputs({
      {"MaxPool", 22, pairs, {input}, {values}},
      {"MaxPool", 22, pairs, {input}, {values, int64s({1, 1, 5}, {1, 2, 5, 6, 8})}},
  });
}

TEST(MaxPool, CountsIndicesAcrossChannelsInEitherStorageOrder) {
  const Tensor input = floats({1, 2, 2, 3}, {0, 9, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0});
  const Tensor values = floats({1, 2, 1, 1}, {9, 8});
  expect_outputs({
      {"MaxPool",
       22,
       {{"kernel_shape", Ints{2, 3}}},
       {input},
       {values, int64s({1, 2, 1, 1}, {1, 9})}},
      {"MaxPool",
       22,
       {{"kernel_shape", Ints{2, 3}}, {"storage_order", 1}},
       {input},
       {values, int64s({1, 2, 1, 1}, {2, 7})}},
  });
}

TEST(AveragePool, CountsDeclaredPaddingIfAskedButNeverTheOverhang) {
  const Tensor input = floats({1, 1, 4}, {3, 6, 9, 12});
  const auto attributes = [](int counts_padding) -> Attributes {
    return {{"kernel_shape", Ints{3}},
            {"strides", Ints{2}},
            {"pads", Ints{1, 1}},
            {"ceil_mode", 1},
            {"count_include_pad", counts_padding}};
  };
  expect_outputs({
      {"AveragePool", 22, attributes(0), {input}, {floats({1, 1, 3}, {4.5, 9, 12})}},
      {"AveragePool", 22, attributes(1), {input}, {floats({1, 1, 3}, {3, 9, 6})}},
      {"AveragePool",
       19,
       {{"kernel_shape", Ints{2}}, {"dilations", Ints{2}}},
       {input},
       {floats({1, 1, 2}, {6, 9})}},
      {"AveragePool",
       1,
       {{"kernel_shape", Ints{1}}, {"pads", Ints{1, 0}}},
       {floats({1, 1, 1}, {2})},
       {floats({1, 1, 2}, {kNan, 2})}},
  });
}

TEST(AveragePool, AddsInRowMajorOrderWhereGlobalAveragePoolFollowsRule3) {
  const Tensor input = floats({1, 1, 2, 2}, {0x1p24F, 1, -0x1p24F, 2});
  expect_outputs({
      {"AveragePool", 22, {{"kernel_shape", Ints{2, 2}}}, {input}, {floats({1, 1, 1, 1}, {0.5})}},
      {"GlobalAveragePool", 22, {}, {input}, {floats({1, 1, 1, 1}, {0.75})}},
  });
}

TEST(GlobalPools, ReduceAllSpatialAxes) {
  const Tensor input = doubles({2, 1, 2}, {-1, -2, 3, 5});
  expect_outputs({
      {"GlobalMaxPool", 1, {}, {input}, {doubles({2, 1, 1}, {-1, 5})}},
      {"GlobalAveragePool", 1, {}, {input}, {doubles({2, 1, 1}, {-1.5, 4})}},
      {"GlobalMaxPool", 22, {}, {floats({1, 1, 0}, {})}, {floats({1, 1, 1}, {-kInfinity})}},
      {"GlobalAveragePool", 22, {}, {floats({1, 1, 0}, {})}, {floats({1, 1, 1}, {0})}},
  });
}

TEST(Pools, RefuseWhatTheyCannotRun) {
  expect_errors({
      {"AveragePool", 22, {}, {floats({1, 1, 1}, {1})}, "attribute 'kernel_shape' is required"},
      {"GlobalMaxPool", 22, {}, {floats({1}, {1})}, "needs a batch and a channel axis"},
  });
}

TEST(Pools, TakeAWindowThatIsLargerThanTheInput) {
  const Tensor input = floats({1, 1, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Attributes tall = {{"kernel_shape", Ints{4, 2}}, {"strides", Ints{3, 2}}};
  Attributes counted = tall;
  counted.set("count_include_pad", 1);
  const Attributes short_steps = {{"kernel_shape", Ints{3, 2}}, {"strides", Ints{1, 2}}};
  const auto pair = [](float first, float second) { return floats({1, 1, 1, 2}, {first, second}); };
  expect_outputs({
      {"AveragePool", 12, tall, {input}, {pair(3.5, 5.5)}},
      {"AveragePool", 12, counted, {input}, {pair(1.75, 2.75)}},
      {"AveragePool", 19, counted, {input}, {pair(3.5, 5.5)}},
      {"MaxPool", 22, tall, {input}, {pair(6, 8)}},
      {"MaxPool", 12, tall, {int8s({1, 1, 2, 2}, {-7, -6, -5, -8})}, {int8s({1, 1, 1, 1}, {-5})}},
      {"MaxPool", 22, short_steps, {input}, {floats({1, 1, 0, 2}, {})}},
  });
}

}  // namespace
}  // namespace samebit::testing
