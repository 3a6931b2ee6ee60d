#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(GroupedMatMul, MultipliesEachRowByTheMatricesItChooses) {
  const Tensor x = floats({2, 2}, {1, 10, 2, 0});
  const Tensor weights = floats({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor bias = floats({2, 2}, {100, 200, 300, 400});
  const Tensor one_each = Tensor::of<std::int32_t>({2, 1}, {1, 0});
  expect_outputs({
      {"GroupedMatMul",
       29,
       {},
       {x, weights, int64s({2, 2}, {1, 0, 1, 1})},
       {floats({2, 2, 2}, {75, 86, 31, 42, 10, 12, 10, 12})}},
      {"GroupedMatMul",
       29,
       {{"transB", 1}},
       {x, weights, one_each, bias},
       {floats({2, 1, 2}, {365, 487, 102, 206})}},
      {"GroupedMatMul",
       29,
       {},
       {floats({2, 0}, {}), floats({2, 0, 2}, {}), one_each, bias},
       {floats({2, 1, 2}, {300, 400, 100, 200})}},
      {"GroupedMatMul", 29, {}, {x, weights, int64s({2, 0}, {})}, {floats({2, 0, 2}, {})}},
  });
}

TEST(GroupedMatMul, ChecksShapesAndIndices) {
  const Tensor x = floats({1, 1}, {1});
  const Tensor weights = floats({1, 1, 2}, {1, 2});
  const Tensor first = int64s({1, 1}, {0});
  expect_errors({
      {"GroupedMatMul", 29, {}, {x, x, first}, "have ranks 2, 2 and 2"},
      {"GroupedMatMul", 29, {{"transB", 1}}, {x, weights, first}, "each group's weights take 2"},
      {"GroupedMatMul", 29, {}, {x, weights, int64s({2, 1}, {0, 0})}, "has 2 rows"},
      {"GroupedMatMul", 29, {}, {x, weights, first, x}, "but must have [1, 2]"},
      {"GroupedMatMul", 29, {}, {x, weights, int64s({1, 1}, {-1})}, "holds -1"},
      {"GroupedMatMul", 29, {}, {x, weights, int64s({1, 1}, {1})}, "holds 1"},
  });
}

}  // namespace
}  // namespace samebit::testing
