#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(ScaledFunctions, MultiplyBeforeAndAfter) {
  const Tensor x = floats({2}, {0, 2});
  const Attributes factors = {{"alpha", 3.0F}, {"beta", 0.5F}};
  expect_outputs({
      {"Affine", 7, factors, {x}, {floats({2}, {0.5F, 6.5F})}},
      {"Affine", 7, {}, {x}, {x}},
      {"Scale", 7, {{"scale", 1.5F}}, {doubles({1}, {4})}, {doubles({1}, {6})}},
      // tanh(1) is 0.761594, log(2) is 0.693147, and log(1 + e) is 1.313262.
      {"ScaledTanh", 7, factors, {x}, {floats({2}, {0, 2.284782F})}, 1e-6},
      {"ParametricSoftplus", 7, factors, {x}, {floats({2}, {2.079442F, 3.939785F})}, 1e-6},
  });
  expect_errors({
      {"ScaledTanh", 7, {{"alpha", 1.0F}}, {x}, "attribute 'beta' is required"},
      {"Affine", 7, {}, {list({1})}, "int64"},
  });
}

}  // namespace
}  // namespace samebit::testing
