#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(ImageScaler, ScalesAndThenAddsToEachChannel) {
  const Tensor x = floats({1, 2, 1, 2}, {1, 2, 3, 4});
  const Attributes both = {{"scale", 2.0F}, {"bias", std::vector<float>{10, 20}}};
  expect_outputs({
      {"ImageScaler", 7, both, {x}, {floats({1, 2, 1, 2}, {12, 14, 26, 28})}},
      {"ImageScaler", 7, {{"scale", 3.0F}}, {x}, {floats({1, 2, 1, 2}, {3, 6, 9, 12})}},
  });
  expect_errors({
      {"ImageScaler", 7, both, {x.reshaped({1, 1, 2, 2})}, "'bias' has 2 numbers, but the input"},
  });
}

}  // namespace
}  // namespace samebit::testing
