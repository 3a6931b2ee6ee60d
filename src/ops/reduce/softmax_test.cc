#include <cmath>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Softmax, NormalisesAlongTheAxisThatItsOpsetMeans) {
  const float ln3 = std::log(3.0F);
  const Tensor input = floats({1, 2, 2}, {0, ln3, 0, ln3});
  expect_outputs({
      {"Softmax", 13, {}, {input}, {floats({1, 2, 2}, {0.25, 0.75, 0.25, 0.75})}, 1e-6},
      {"Softmax", 13, {{"axis", 1}}, {input}, {floats({1, 2, 2}, {0.5, 0.5, 0.5, 0.5})}},
      {"Softmax", 11, {}, {input}, {floats({1, 2, 2}, {0.125, 0.375, 0.125, 0.375})}, 1e-6},
  });
}

TEST(Softmax, GivesMaskedScoresExactlyZeroAndSurvivesLargeOnes) {
  expect_outputs({
      {"Softmax", 13, {}, {floats({3}, {1e30F, -kInfinity, 1e30F})}, {floats({3}, {0.5, 0, 0.5})}},
      {"Softmax", 13, {}, {floats({2}, {0, -88})}, {floats({2}, {1, 0})}},
      {"Softmax", 13, {}, {doubles({2}, {-1e4, 0})}, {doubles({2}, {0, 1})}},
      {"Softmax", 13, {}, {floats({2}, {-kInfinity, -kInfinity})}, {floats({2}, {kNan, kNan})}},
      {"Softmax", 13, {}, {floats({2, 0}, {})}, {floats({2, 0}, {})}},
  });
}

TEST(Softmax, RefusesWhatItCannotRun) {
  expect_errors({
      {"Softmax", 13, {{"axis", 2}}, {floats({1}, {0})}, "axis 2 is out of range for rank 1"},
      {"Softmax", 13, {{"axes", 0}}, {floats({1}, {0})}, "attribute 'axes' is not known"},
      {"Softmax", 13, {}, {int64s({1}, {0})}, "input 0 is int64, but must be float32"},
  });
}

TEST(LogSoftmax, StaysFiniteWhereSoftmaxUnderflows) {
  const double ln2 = std::log(2.0);
  const Tensor zeros = doubles({1, 2, 2}, {0, 0, 0, 0});
  expect_outputs({
      {"LogSoftmax",
       13,
       {},
       {floats({3}, {1e4, 0, -kInfinity})},
       {floats({3}, {0, -1e4, -kInfinity})}},
      {"LogSoftmax", 13, {{"axis", 1}}, {zeros}, {doubles({1, 2, 2}, std::vector(4, -ln2))}, 1e-15},
      {"LogSoftmax", 11, {}, {zeros}, {doubles({1, 2, 2}, std::vector(4, -2 * ln2))}, 1e-15},
  });
}

TEST(Hardmax, MarksTheFirstLargestOrTheFirstNan) {
  const Tensor x = floats({1, 2, 2}, {1, 3, 3, 3});
  expect_outputs({
      {"Hardmax", 13, {{"axis", 1}}, {x}, {floats({1, 2, 2}, {0, 1, 1, 0})}},
      {"Hardmax", 11, {}, {x}, {floats({1, 2, 2}, {0, 1, 0, 0})}},
      {"Hardmax", 13, {}, {floats({3}, {9, kNan, kNan})}, {floats({3}, {0, 1, 0})}},
  });
}

TEST(Softmax, TakesAScalarAsARowOfOne) {
  expect_outputs({
      {"Softmax", 13, {}, {floats({}, {-3})}, {floats({}, {1})}},
      {"LogSoftmax", 13, {{"axis", 0}}, {floats({}, {-3})}, {floats({}, {0})}},
  });
}

}  // namespace
}  // namespace samebit::testing
