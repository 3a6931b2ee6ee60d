#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(GridSample, PadsInEachMode) {
  // In pixels these are -2, -0.5, 0.5 and 2; with aligned corners, -0.75, 0, 0.5 and 1.25.
  const std::vector<Tensor> inputs = {floats({1, 1, 2}, {4, 8}),
                                      floats({1, 4, 1}, {-2.5, -1, 0, 1.5})};
  const auto sampled = [&](const Attributes& attributes,
                           const std::vector<float>& values) -> OperatorCase {
    return {"GridSample", 22, attributes, inputs, {floats({1, 1, 4}, values)}};
  };
  expect_outputs({
      sampled({}, {0, 2, 6, 0}),
      sampled({{"mode", "nearest"}}, {0, 4, 4, 0}),
      sampled({{"mode", "cubic"}}, {0, 1.625, 7.125, 0}),
      sampled({{"padding_mode", "border"}}, {4, 4, 6, 8}),
      sampled({{"padding_mode", "reflection"}}, {8, 4, 6, 8}),
      sampled({{"padding_mode", "reflection"}, {"align_corners", 1}}, {7, 4, 6, 7}),
  });
}

TEST(GridSample, TakesTheLastAxisFirstAndAnyCoordinate) {
  const Tensor grid = doubles({1, 1, 3, 2}, {1, -1, kNan, 0, -kInfinity, 1e300});
  expect_outputs({
      {"GridSample",
       16,
       {{"mode", "bilinear"}, {"padding_mode", "border"}},
       {int64s({1, 1, 2, 2}, {1, 2, 3, 4}), grid},
       {int64s({1, 1, 1, 3}, {2, 2, 3})}},
  });
  expect_errors({{"GridSample", 22, {}, {counting({1, 1, 2}), grid}, "[batch, r lengths, r]"}});
}

TEST(AffineGrid, TransformsPixelCentresOrCorners) {
  const std::vector<Tensor> inputs = {counting({1, 2, 3}), list({1, 7, 1, 2})};
  expect_outputs({
      {"AffineGrid", 20, {}, inputs, {floats({1, 1, 2, 2}, {2.5, 4, 3.5, 8})}},
      {"AffineGrid", 20, {{"align_corners", 1}}, inputs, {floats({1, 1, 2, 2}, {2, 2, 4, 10})}},
  });
  expect_errors({{"AffineGrid", 20, {}, {inputs[0], list({1, 1, 1, 1, 1})}, "needs [1, 3, 4]"}});
}

TEST(GridSample, HasASpellingInOnnxRuntimesDomain) {
  expect_outputs({
      {"com.microsoft.GridSample",
       1,
       {{"mode", "bilinear"}},
       {floats({1, 1, 2, 2}, {1, 2, 3, 4}), floats({1, 1, 1, 2}, {0, 0})},
       {floats({1, 1, 1, 1}, {2.5F})}},
  });
}

}  // namespace
}  // namespace samebit::testing
