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
      {"Clip", 13, {}, {input, input}, "min has shape [2], but must be a single number"},
      {"Clip", 13, {}, {input, Tensor(), floats({0}, {})}, "max has shape [0]"},
      {"Clip", 13, {}, {input, list({1})}, "input 1 is int64, but must be float32"},
      {"Clip", 13, {{"min", 0.0F}}, {input}, "attribute 'min' is not known at opset 13"},
  });
}

}  // namespace
}  // namespace samebit::testing
