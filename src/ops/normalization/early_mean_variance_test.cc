#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(MeanVarianceNormalization, HasTwoFlagsBeforeOpset9) {
  const std::string name = "MeanVarianceNormalization";
  const auto image = [](const std::vector<float>& elements) {
    return floats({1, 2, 1, 2}, elements);
  };
  const Tensor x = image({0, 6, 8, 14});
  expect_outputs({
      {name, 7, {{"across_channels", 0}, {"normalize_variance", 1}}, {x}, {image({-1, 1, -1, 1})}},
      {name, 7, {{"across_channels", 1}}, {x}, {image({-1.4F, -0.2F, 0.2F, 1.4F})}},
      {name, 7, {{"normalize_variance", 0}}, {x}, {image({-3, 3, -3, 3})}},
      {name, 7, {{"across_channels", 1}, {"normalize_variance", 0}}, {x}, {image({-7, -1, 1, 7})}},
  });
  expect_errors({{name, 9, {{"across_channels", 1}}, {x}, "'across_channels'"}});
}

}  // namespace
}  // namespace samebit::testing
