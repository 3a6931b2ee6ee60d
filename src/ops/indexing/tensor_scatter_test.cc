#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(TensorScatter, WritesEachRowAtItsOwnIndexAndWrapsOnlyInTime) {
  const Tensor cache = counting({2, 3, 1});
  const Tensor update = floats({2, 2, 1}, {7, 8, 9, 10});
  expect_outputs_for_every_type({
      {"TensorScatter", 24, {}, {cache, update}, {floats({2, 3, 1}, {7, 8, 3, 9, 10, 6})}},
      {"TensorScatter",
       24,
       {},
       {cache, update, list({1, 0})},
       {floats({2, 3, 1}, {1, 7, 8, 9, 10, 6})}},
      {"TensorScatter",
       24,
       {{"mode", "circular"}},
       {cache, update, list({5, -2})},
       {floats({2, 3, 1}, {8, 2, 7, 4, 9, 10})}},
      {"TensorScatter",
       24,
       {{"mode", "circular"}, {"axis", -1}},
       {counting({1, 3, 2}), floats({1, 3, 1}, {7, 8, 9}), list({kHighest})},
       {floats({1, 3, 2}, {1, 7, 3, 8, 5, 9})}},
  });
  expect_errors({
      {"TensorScatter", 24, {}, {cache, update, list({0, 2})}, "is 2, but must be from 0 to 1"},
      {"TensorScatter", 24, {}, {update, cache}, "only by being shorter on axis 1"},
      {"TensorScatter", 24, {{"axis", 0}}, {cache, cache}, "is the batch axis"},
  });
}

}  // namespace
}  // namespace samebit::testing
