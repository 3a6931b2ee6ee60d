#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Inverse, InvertsEachMatrixAndExchangesRowsWhereItMust) {
  const std::string name = "com.microsoft.Inverse";
  expect_outputs({
      {name, 1, {}, {floats({2, 2}, {1, 2, 3, 4})}, {floats({2, 2}, {-2, 1, 1.5F, -0.5F})}},
      {name,
       1,
       {},
       {doubles({2, 2, 2}, {0, 2, 4, 0, 2, 1, 1, 1})},
       {doubles({2, 2, 2}, {0, 0.25, 0.5, 0, 1, -1, -1, 2})}},
      {name, 1, {}, {floats({1, 1}, {0})}, {floats({1, 1}, {kInfinity})}},
  });
  expect_errors({{name, 1, {}, {floats({1, 2}, {1, 2})}, "only square matrices have inverses"}});
}

}  // namespace
}  // namespace samebit::testing
