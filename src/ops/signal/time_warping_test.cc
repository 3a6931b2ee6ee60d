#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(DynamicTimeWarping, FollowsTheCheapElements) {
  const std::string name = "com.microsoft.DynamicTimeWarping";
  expect_outputs({
      {name,
       1,
       {},
       {floats({3, 3}, {1, 1, 9, 9, 8, 1, 9, 7, 1})},
       {int32s({2, 4}, {0, 0, 1, 2, 0, 1, 2, 2})}},
      // In a tie, the path comes from the left.
      {name, 1, {}, {floats({1, 2, 2}, {0, 0, 0, 0})}, {int32s({2, 3}, {0, 1, 1, 0, 0, 1})}},
      {name, 1, {}, {floats({2, 0}, {})}, {int32s({2, 0}, {})}},
  });
  expect_errors({{name, 1, {}, {floats({2, 1, 1}, {1, 2})}, "but must be one matrix"}});
}

}  // namespace
}  // namespace samebit::testing
