#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(CDist, MeasuresFromEachRowToEachOther) {
  const std::string name = "com.microsoft.CDist";
  const Tensor a = floats({2, 2}, {0, 0, 3, 4});
  const Tensor b = floats({3, 2}, {3, 4, 0, 0, 3, 0});
  const Tensor far = doubles({1, 2}, {1e9, 0.1});
  expect_outputs({
      {name, 1, {}, {a, b}, {floats({2, 3}, {25, 0, 9, 0, 25, 16})}},
      {name, 1, {{"metric", "euclidean"}}, {a, b}, {floats({2, 3}, {5, 0, 3, 0, 5, 4})}},
      {name, 1, {}, {far, doubles({1, 2}, {1e9 + 1, 0.1})}, {doubles({1, 1}, {1})}},
      {name, 1, {}, {floats({1, 0}, {}), floats({1, 0}, {})}, {floats({1, 1}, {0})}},
  });
  expect_errors({
      {name, 1, {}, {a, floats({1, 1}, {1})}, "matrices with rows of one length"},
      {name, 1, {{"metric", "cosine"}}, {a, b}, "'metric' is 'cosine'"},
  });
}

}  // namespace
}  // namespace samebit::testing
