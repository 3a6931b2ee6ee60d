#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(GroupNormalization, ScalesByChannelOrBeforeOpset21ByGroup) {
  const Tensor x = floats({1, 4, 1}, {1, 3, 1e6, 1e6 + 8});
  const Attributes two = {{"num_groups", 2}, {"epsilon", 0.0F}};
  const Tensor scales = floats({2}, {2, 3});
  const Tensor biases = floats({2}, {10, 20});
  const Tensor four = floats({4}, {1, 2, 3, 4});
  expect_outputs({
      {"GroupNormalization", 21, two, {x, four, four}, {floats({1, 4, 1}, {0, 4, 0, 8})}},
      {"GroupNormalization", 18, two, {x, scales, biases}, {floats({1, 4, 1}, {8, 12, 17, 23})}},
      {"InstanceNormalization",
       6,
       {{"epsilon", 0.0F}},
       {x.reshaped({1, 2, 2}), scales, biases},
       {floats({1, 2, 2}, {8, 12, 17, 23})}},
      {"InstanceNormalization",
       22,
       {},
       {floats({1, 2, 0}, {}), scales, biases},
       {floats({1, 2, 0}, {})}},
  });
}

TEST(Lrn, ReachesFurtherForwardWhenItsSizeIsEven) {
  const auto size = [](std::int64_t count) -> Attributes {
    return {{"size", count}, {"alpha", static_cast<float>(count)}, {"beta", 1.0F}, {"bias", 2.0F}};
  };
  const Tensor x = floats({1, 3, 1}, {1, 2, 3});
  expect_outputs({
      {"LRN", 1, size(2), {x}, {floats({1, 3, 1}, {1.0F / 7, 2.0F / 15, 3.0F / 11})}},
      {"LRN", 13, size(3), {x}, {floats({1, 3, 1}, {1.0F / 7, 2.0F / 16, 3.0F / 15})}},
      {"LRN", 13, size(INT64_MAX), {x}, {floats({1, 3, 1}, {1.0F / 16, 2.0F / 16, 3.0F / 16})}},
  });
}

TEST(LpNormalization, DividesByTheNormUnlessItIsZero) {
  const Tensor x = floats({2, 2}, {3, -4, 0, 0});
  expect_outputs({
      {"LpNormalization", 22, {}, {x}, {floats({2, 2}, {0.6F, -0.8F, 0, 0})}},
      {"LpNormalization", 1, {{"p", 1}}, {x}, {floats({2, 2}, {3.0F / 7, -4.0F / 7, 0, 0})}},
      {"LpNormalization", 1, {{"axis", 0}}, {x}, {floats({2, 2}, {1, -1, 0, 0})}},
  });
}

TEST(MeanVarianceNormalization, CentresBeforeItSquares) {
  const Tensor x = floats({2, 2, 1, 1}, {1e6, 5, 1e6 + 2, 5});
  expect_outputs({
      {"MeanVarianceNormalization", 13, {}, {x}, {floats({2, 2, 1, 1}, {-1, 0, 1, 0})}},
      {"MeanVarianceNormalization",
       9,
       {{"axes", Ints{}}},
       {floats({2}, {1, 5})},
       {floats({2}, {-1, 1})}},
  });
}

TEST(ChannelNormalization, RefusesWhatItCannotRun) {
  const Tensor x = floats({1, 2}, {1, 2});
  const Tensor two = floats({2}, {1, 2});
  expect_errors({
      {"GroupNormalization", 21, {{"num_groups", 0}}, {x, two, two}, "'num_groups' is 0"},
      {"GroupNormalization", 21, {{"num_groups", 3}}, {x, two, two}, "2 channels do not make 3"},
      {"GroupNormalization", 18, {{"num_groups", 1}}, {x, two, two}, "one for each group"},
      {"InstanceNormalization", 22, {}, {x, two, x}, "the bias has shape [1, 2]"},
      {"InstanceNormalization", 22, {}, {two, two, two}, "needs a batch and a channel axis"},
      {"LRN", 13, {{"size", 0}}, {x}, "'size' is 0"},
      {"LpNormalization", 22, {{"p", 3}}, {x}, "'p' is 3, but must be from 1 to 2"},
      {"MeanVarianceNormalization", 13, {}, {x}, "axis 2 is out of range for rank 2"},
  });
}

TEST(MeanVarianceNormalization, AddsEpsilonAfterTheRoot) {
  expect_outputs({
      {"MeanVarianceNormalization",
       29,
       {{"axes", Ints{0}}, {"epsilon", 6.0F}},
       {floats({2}, {1, 5})},
       {floats({2}, {-0.25, 0.25})}},
  });
}

TEST(ChannelNormalization, TakesRepeatedAxesAndListsOfHigherRank) {
  const Tensor x = floats({1, 1, 2}, {1, 5});
  const Tensor scale = floats({1, 1}, {3});
  const Attributes one_group = {{"num_groups", 1}, {"epsilon", 0.0F}};
  expect_outputs({
      {"MeanVarianceNormalization", 13, {{"axes", Ints{2, 2}}}, {x}, {floats({1, 1, 2}, {-1, 1})}},
      {"GroupNormalization", 21, one_group, {x, scale, scale}, {floats({1, 1, 2}, {0, 6})}},
  });
}

}  // namespace
}  // namespace samebit::testing
