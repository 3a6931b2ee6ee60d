#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Concat, JoinsAlongAnAxis) {
  const Tensor square = counting({2, 2});
  const Tensor column = floats({2, 1}, {8, 9});
  const Tensor wide = floats({2, 3}, {1, 2, 8, 3, 4, 9});
  expect_outputs_for_every_type({
      {"Concat", 13, {{"axis", -1}}, {square, counting({2, 0}), column}, {wide}},
      {"Concat", 1, {}, {square, column}, {wide}},
      {"Concat",
       4,
       {{"axis", 0}},
       {counting({1, 2}), square},
       {floats({3, 2}, {1, 2, 1, 2, 3, 4})}},
      {"Concat", 13, {{"axis", 0}}, {square}, {square}},
      {"Concat", 13, {{"axis", 1}}, {counting({0, 2}), counting({0, 3})}, {counting({0, 5})}},
  });
}

TEST(Concat, RefusesInputsThatDoNotFitTogether) {
  const Tensor square = counting({2, 2});
  expect_errors({
      {"Concat",
       13,
       {{"axis", 0}},
       {square, counting({2, 3})},
       "[2, 2] and input 1 has [2, 3], but they may differ only on axis 0"},
      {"Concat", 13, {{"axis", 1}}, {square, counting({2})}, "input 1 has [2]"},
      {"Concat", 13, {{"axis", 0}}, {counting({1}), list({1})}, "is int64, but must be float32"},
      {"Concat", 13, {{"axis", 0}}, {counting({})}, "axis 0 is out of range for rank 0"},
      {"Concat", 13, {}, {square}, "attribute 'axis' is required"},
      {"Concat", 13, {{"axis", 0}}, {}, "input 0 is required"},
  });
}

TEST(Concat, LeavesOutAnEmptyInputThatAddsNothingAlongTheAxis) {
  const Tensor square = counting({2, 2});
  expect_outputs_for_every_type({
      {"Concat", 13, {{"axis", 1}}, {counting({0}), square}, {square}},
      {"Concat", 13, {{"axis", -2}}, {counting({0}), square, counting({0, 5})}, {square}},
      {"Concat", 13, {{"axis", 1}}, {counting({0}), counting({0, 3})}, {counting({0, 3})}},
  });
  expect_errors({
      {"Concat", 13, {{"axis", 0}}, {counting({2, 0}), square}, "and input 0 has [2, 0]"},
  });
}

}  // namespace
}  // namespace samebit::testing
