#include <cstdint>
#include <limits>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr std::int64_t kLowest64 = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kBeyondDouble = (std::int64_t{1} << 62) + 3;

TEST(Binary, FollowsIeeeForFloats) {
  expect_outputs({
      {"Add",
       14,
       {},
       {floats({3}, {1, -0.0F, kInfinity}), floats({3}, {2, -0.0F, -kInfinity})},
       {floats({3}, {3, -0.0F, kNan})}},
      {"Sub",
       14,
       {},
       {doubles({}, {1}), doubles({2}, {1, 0x1p-53})},
       {doubles({2}, {0, 0x1.fffffffffffffp-1})}},
      {"Mul", 14, {}, {floats({1}, {0x1p-126F}), floats({1}, {0.25})}, {floats({1}, {0x1p-128F})}},
      {"Div",
       14,
       {},
       {floats({3}, {1, -1, 0}), floats({}, {0})},
       {floats({3}, {kInfinity, -kInfinity, kNan})}},
      // Multiplying by the reciprocal gives 0x1.aaaaacp0.
      {"Div", 14, {}, {floats({1}, {5}), floats({}, {3})}, {floats({1}, {0x1.aaaaaap0F})}},
  });
}

TEST(Binary, WrapsIntegers) {
  expect_outputs({
      {"Add", 14, {}, {int8s({1}, {127}), int8s({1}, {1})}, {int8s({1}, {-128})}},
      {"Sub", 14, {}, {uint16s({1}, {0}), uint16s({1}, {1})}, {uint16s({1}, {65535})}},
      {"Mul", 14, {}, {uint16s({1}, {65535}), uint16s({1}, {65535})}, {uint16s({1}, {1})}},
      {"Div", 14, {}, {list({kLowest64, 5}), list({-1})}, {list({kLowest64, -5})}},
      {"Div", 14, {}, {uint16s({1}, {7}), uint16s({1}, {65535})}, {uint16s({1}, {0})}},
      {"Mod", 13, {}, {list({kLowest64}), list({-1})}, {list({0})}},
  });
}

TEST(Div, TruncatesIntegersTowardZeroExactly) {
  expect_outputs({
      {"Div",
       14,
       {},
       {int32s({4}, {7, -7, 7, -7}), int32s({4}, {2, 2, -2, -2})},
       {int32s({4}, {3, -3, -3, 3})}},
      {"Div", 14, {}, {list({kBeyondDouble}), list({2})}, {list({(std::int64_t{1} << 61) + 1})}},
  });
}

TEST(Div, IsNoCeilingBetweenTwoNegations) {
  Sketch sketch;
  const auto negated = sketch.node("Neg", {sketch.input(list({3, 7, 10}))});
  sketch.output(sketch.node("Neg", {sketch.node("Div", {negated, sketch.constant(list({3}))})}));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch)[0].tensor(), list({1, 2, 3})));
}

TEST(Mod, TakesTheSignOfTheDivisorOrWithFmodOfTheDividend) {
  const Tensor dividends = list({7, -7, 7, -7, -6});
  const Tensor divisors = list({3, 3, -3, -3, 3});
  expect_outputs({
      {"Mod", 13, {}, {dividends, divisors}, {list({1, 2, -2, -1, 0})}},
      {"Mod", 10, {{"fmod", 1}}, {dividends, divisors}, {list({1, -1, 1, -1, 0})}},
      {"Mod", 13, {{"fmod", 1}}, {list({kBeyondDouble}), list({4})}, {list({3})}},
      {"Mod", 13, {}, {uint16s({1}, {65535}), uint16s({1}, {10})}, {uint16s({1}, {5})}},
      {"Mod",
       13,
       {{"fmod", 1}},
       {floats({4}, {-5.5, 1, kInfinity, 2}), floats({4}, {2, 0, 1, kInfinity})},
       {floats({4}, {-1.5, kNan, kNan, 2})}},
  });
}

TEST(Binary, RefusesWhatItCannotRun) {
  const Tensor one = floats({1}, {1});
  expect_errors({
      {"Div", 14, {}, {list({1, 2}), list({1, 0})}, "integer division by zero"},
      {"Mod", 13, {}, {int8s({1}, {1}), int8s({1}, {0})}, "integer division by zero"},
      {"Mod", 13, {}, {one, one}, "attribute 'fmod' must be 1 for float32 inputs"},
      {"Add", 14, {}, {one, list({1})}, "input 1 is int64, but must be float32"},
      {"Add", 14, {}, {one}, "input 1 is required"},
  });
}

TEST(Mod, GivesFloatsTheSignOfTheDivisorFromOpset28) {
  expect_outputs({
      {"Mod",
       28,
       {},
       {floats({4}, {-5.5, 5.5, -4, 0}), floats({4}, {2, -2, 2, -2})},
       {floats({4}, {0.5, -0.5, 0, -0.0F})}},
      {"Mod",
       28,
       {},
       {floats({4}, {3, -3, kInfinity, 1}), floats({4}, {kInfinity, kInfinity, 2, 0})},
       {floats({4}, {3, kInfinity, kNan, kNan})}},
  });
}

}  // namespace
}  // namespace samebit::testing
