
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(LpPools, TakeTheNormOfEachWindowOrChannel) {
  const Tensor input = floats({1, 1, 3}, {-3, 4, 0});
  expect_outputs({
      {"LpPool",
       22,
       {{"kernel_shape", Ints{2}}, {"pads", Ints{1, 0}}},
       {input},
       {floats({1, 1, 3}, {3, 5, 4})}},
      {"LpPool", 2, {{"kernel_shape", Ints{2}}, {"p", 1}}, {input}, {floats({1, 1, 2}, {7, 4})}},
      {"GlobalLpPool", 22, {}, {input}, {floats({1, 1, 1}, {5})}},
      {"GlobalLpPool",
       1,
       {{"p", 3.0F}},
       {doubles({1, 1, 3}, {3, -4, 5})},
       {doubles({1, 1, 1}, {6})},
       1e-15},
      {"GlobalLpPool",
       22,
       {{"p", 100}},
       {floats({1, 1, 2}, {1000, 1})},
       {floats({1, 1, 1}, {1000})}},
      {"GlobalLpPool", 22, {{"p", 3}}, {floats({1, 1, 0}, {})}, {floats({1, 1, 1}, {0})}},
  });
  expect_errors({{"GlobalLpPool", 22, {{"p", 0}}, {input}, "attribute 'p' is 0"}});
}

}  // namespace
}  // namespace samebit::testing
