#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(UnfoldTensor, PutsEachWindowAlongANewLastAxis) {
  const std::string name = "com.microsoft.UnfoldTensor";
  expect_outputs_for_every_type({
      {name, 1, {{"size", 3}, {"step", 2}}, {counting({6})}, {floats({2, 3}, {1, 2, 3, 3, 4, 5})}},
      {name,
       1,
       {{"size", 2}, {"dim", 0}},
       {counting({3, 2})},
       {floats({2, 2, 2}, {1, 3, 2, 4, 3, 5, 4, 6})}},
      {name,
       1,
       {{"size", 1}, {"step", kHighest}, {"dim", 0}},
       {counting({2, 2})},
       {counting({1, 2, 1})}},
  });
  expect_errors({
      {name, 1, {{"size", 3}}, {counting({2})}, "'size' is 3, but axis 0 of [2] is shorter"},
      {name, 1, {{"size", 1}, {"step", 0}}, {counting({2})}, "'step' is 0"},
  });
}

}  // namespace
}  // namespace samebit::testing
