#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Cumulative, RunsAlongAnyAxisInEitherDirection) {
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor last = int64s({}, {-1});
  const Attributes both = {{"exclusive", 1}, {"reverse", 1}};
  expect_outputs({
      {"CumSum",
       11,
       {},
       {x, Tensor::of<std::int32_t>({1}, {0})},
       {floats({2, 3}, {1, 2, 3, 5, 7, 9})}},
      {"CumSum", 14, {{"exclusive", 1}}, {x, last}, {floats({2, 3}, {0, 1, 3, 0, 4, 9})}},
      {"CumSum", 14, {{"reverse", 1}}, {x, last}, {floats({2, 3}, {6, 5, 3, 15, 11, 6})}},
      {"CumProd", 26, {}, {x, last}, {floats({2, 3}, {1, 2, 6, 4, 20, 120})}},
      {"CumProd", 26, both, {x, last}, {floats({2, 3}, {6, 3, 1, 30, 6, 1})}},
      {"CumSum", 14, {}, {floats({2, 0}, {}), last}, {floats({2, 0}, {})}},
  });
}

TEST(Cumulative, RoundsEachStepInOrderAndWrapsIntegers) {
  const Tensor axis = int64s({}, {0});
  expect_outputs({
      {"CumSum",
       14,
       {},
       {floats({3}, {0x1p24, 1, 1}), axis},
       {floats({3}, {0x1p24, 0x1p24, 0x1p24})}},
      {"CumSum",
       14,
       {},
       {list({INT64_MAX - 1, 1, 1}), axis},
       {list({INT64_MAX - 1, INT64_MAX, INT64_MIN})}},
      {"CumProd", 26, {}, {list({INT64_MAX, 2}), axis}, {list({INT64_MAX, -2})}},
  });
}

TEST(Cumulative, RefusesABadAxis) {
  expect_errors({
      {"CumSum", 14, {}, {list({1}), list({1})}, "axis 1 is out of range for rank 1"},
      {"CumProd", 26, {}, {list({1}), list({0, 0})}, "'axis' must have one element"},
  });
}

TEST(LogCumSumExp, IsStableAndFollowsTheRulesForInfinities) {
  const Tensor x = floats({2, 2}, {1000, 0, 1000, -1000});
  expect_outputs({
      {"LogCumSumExp", 29, {}, {x}, {floats({2, 2}, {1000, 0, 1000.693147, 0})}},
      {"LogCumSumExp", 29, {{"axis", -1}}, {x}, {floats({2, 2}, {1000, 1000, 1000, 1000})}},
      {"LogCumSumExp",
       29,
       {},
       {doubles({3}, {1, 3, 2})},
       {doubles({3}, {1, 3.1269280110429727, 3.40760596444438})},
       1e-15},
      {"LogCumSumExp",
       29,
       {},
       {floats({8}, {-kInfinity, -kInfinity, 2, kInfinity, kInfinity, 1, kNan, kInfinity})},
       {floats({8}, {-kInfinity, -kInfinity, 2, kInfinity, kInfinity, kInfinity, kNan, kNan})}},
  });
}

}  // namespace
}  // namespace samebit::testing
