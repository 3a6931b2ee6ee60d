#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(CropAndResize, SamplesFromCornerToCorner) {
  const std::string name = "com.microsoft.CropAndResize";
  const Tensor x = floats({2, 1, 2, 2}, {0, 0, 0, 0, 1, 2, 3, 4});
  const Tensor whole = floats({1, 4}, {0, 0, 1, 1});
  const Tensor second = int32s({1}, {1});
  const auto size = [](std::int32_t height, std::int32_t width) {
    return int32s({2}, {height, width});
  };
  expect_outputs({
      {name,
       1,
       {},
       {x, whole, second, size(2, 3)},
       {floats({1, 1, 2, 3}, {1, 1.5F, 2, 3, 3.5F, 4})}},
      {name, 1, {}, {x, whole, second, size(1, 1)}, {floats({1, 1, 1, 1}, {2.5F})}},
      {name, 1, {{"mode", "nearest"}}, {x, whole, second, size(1, 1)}, {floats({1, 1, 1, 1}, {4})}},
      {name,
       1,
       {{"extrapolation_value", 9.0F}},
       {x, floats({1, 4}, {0, 2, 0, 0}), second, size(1, 3)},
       {floats({1, 1, 1, 3}, {9, 2, 1})}},
      {name,
       1,
       {},
       {x, floats({1, 4}, {kNan, 0, 1, 1}), second, size(1, 1)},
       {floats({1, 1, 1, 1}, {0})}},
  });
  expect_errors({
      {name, 1, {}, {x, whole, int32s({1}, {2}), size(1, 1)}, "is 2, but there are 2 images"},
      {name, 1, {}, {x, floats({1, 2}, {0, 0}), second, size(1, 1)}, "'rois'"},
  });
}

}  // namespace
}  // namespace samebit::testing
