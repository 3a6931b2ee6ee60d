#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Expand, BroadcastsBothWays) {
  const Tensor column = counting({2, 1});
  expect_outputs_for_every_type({
      {"Expand", 13, {}, {column, list({3})}, {floats({2, 3}, {1, 1, 1, 2, 2, 2})}},
      {"Expand", 8, {}, {column, list({2, 1, 1})}, {floats({2, 2, 1}, {1, 2, 1, 2})}},
      {"Expand", 13, {}, {column, list({})}, {column}},
      {"Expand", 13, {}, {column, list({0})}, {counting({2, 0})}},
  });
  expect_errors({
      {"Expand", 13, {}, {column, list({3, 1})}, "cannot broadcast [2, 1] with [3, 1]"},
      {"Expand", 13, {}, {column, list({-1})}, "'shape' is [-1], but must have no negative entry"},
      {"Expand", 13, {}, {column, list({kHighest})}, "too many elements"},
  });
}

TEST(Tile, RepeatsWholeAxes) {
  const Tensor input = counting({2, 2});
  const Tensor wide = floats({2, 4}, {1, 2, 1, 2, 3, 4, 3, 4});
  expect_outputs_for_every_type({
      {"Tile", 13, {}, {input, list({1, 2})}, {wide}},
      {"Tile", 6, {}, {counting({2, 1}), list({2, 2})}, {floats({4, 2}, {1, 1, 2, 2, 1, 1, 2, 2})}},
      {"Tile", 13, {}, {input, list({1, 1})}, {input}},
      {"Tile", 13, {}, {input, list({2, 1})}, {floats({4, 2}, {1, 2, 3, 4, 1, 2, 3, 4})}},
      {"Tile",
       13,
       {},
       {counting({1, 1, 2}), list({2, 2, 1})},
       {floats({2, 2, 2}, {1, 2, 1, 2, 1, 2, 1, 2})}},
      {"Tile", 13, {}, {input, list({0, 3})}, {counting({0, 6})}},
      {"Tile", 13, {}, {counting({}), list({})}, {counting({})}},
  });
  expect_outputs({{"Tile", 1, {}, {input, floats({}, {2}), floats({}, {1})}, {wide}}});
}

TEST(Tile, RefusesCountsThatMakeNoShape) {
  const Tensor input = counting({4});
  expect_errors({
      {"Tile", 13, {}, {input, list({1, 2})}, "'repeats' is [1, 2], but the input has rank 1"},
      {"Tile", 13, {}, {input, list({-1})}, "no negative entry"},
      {"Tile", 13, {}, {input, list({std::int64_t{1} << 62})}, "too many elements"},
      {"Tile", 1, {}, {input, floats({0}, {}), floats({}, {0})}, "'tiles' must have one element"},
  });
}

}  // namespace
}  // namespace samebit::testing
