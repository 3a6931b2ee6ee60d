#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(MaxpoolWithMask, EndsEachRowOfAWindowAtItsFirstMaskedElement) {
  const std::string name = "com.microsoft.MaxpoolWithMask";
  const Attributes pairs = {{"kernel_shape", Ints{2}}};
  const Tensor x = floats({1, 2, 3}, {1, 2, 3, 4, 5, 6});
  const float lowest = std::numeric_limits<float>::lowest();
  expect_outputs({
      {name,
       1,
       pairs,
       {x, int32s({1, 1, 3}, {1, 0, 1})},
       {floats({1, 2, 2}, {1, lowest, 4, lowest})}},
      {name,
       1,
       pairs,
       {x, int32s({1, 2, 3}, {1, 1, 1, 1, 1, 0})},
       {floats({1, 2, 2}, {2, 3, 5, 5})}},
      {name,
       1,
       {{"kernel_shape", Ints{2, 3}}},
       {floats({1, 1, 2, 3}, {1, 8, 9, 4, 7, 6}), int32s({1, 1, 2, 3}, {1, 0, 1, 1, 0, 1})},
       {floats({1, 1, 1, 1}, {4})}},
  });
  expect_errors({{name, 1, pairs, {x, int32s({1, 1, 2}, {1, 1})}, "the mask has shape [1, 1, 2]"}});
}

}  // namespace
}  // namespace samebit::testing
