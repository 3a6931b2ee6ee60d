#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

/// A slice of 1, 2, 3, 4, 5.
OperatorCase cut(std::int64_t start, std::int64_t end, std::int64_t step,
                 const std::vector<float>& expected) {
  return {"Slice",
          13,
          {},
          {counting({5}), list({start}), list({end}), Tensor(), list({step})},
          {floats({std::ssize(expected)}, expected)}};
}

TEST(Slice, ClampsItsEndsInEitherDirection) {
  expect_outputs({
      cut(1, 4, 1, {2, 3, 4}),
      cut(-2, 100, 1, {4, 5}),
      cut(0, 5, 2, {1, 3, 5}),
      cut(3, 1, 1, {}),
      cut(5, 6, 1, {}),
      cut(3, 0, -2, {4, 2}),
      cut(4, -1, -1, {}),
      cut(-100, -100, -1, {1}),
  });
}

TEST(Slice, TakesTheMostExtremeEndsAndSteps) {
  expect_outputs({
      cut(kLowest, kHighest, 1, {1, 2, 3, 4, 5}),
      cut(kHighest, kLowest, -1, {5, 4, 3, 2, 1}),
      cut(1, kHighest, kHighest, {2}),
      cut(kHighest, kLowest, kLowest, {5}),
  });
}

TEST(Slice, StepsBackToTheStartIfItsEndIsTheHighestInteger) {
  constexpr std::int64_t kHighest32 = std::numeric_limits<std::int32_t>::max();
  expect_outputs({
      cut(0, kHighest, -1, {1}),
      cut(kHighest, kHighest, -1, {5, 4, 3, 2, 1}),
      cut(3, kHighest32, -2, {4, 2}),
      cut(3, kHighest32 - 1, -1, {}),
  });
}

TEST(Slice, CutsSeveralAxesAtEveryOpset) {
  const Tensor input = counting({2, 3});
  const Tensor one = Tensor::of<std::int32_t>({1}, {1});
  const Tensor two = Tensor::of<std::int32_t>({1}, {2});
  expect_outputs_for_every_type({
      {"Slice",
       13,
       {},
       {input, list({2, 1}), list({-4, 2}), list({-1, 0}), list({-2, 1})},
       {floats({1, 2}, {6, 4})}},
      {"Slice", 10, {}, {input, one, two}, {floats({1, 3}, {4, 5, 6})}},
      {"Slice",
       1,
       {{"starts", Ints{1}}, {"ends", Ints{2}}, {"axes", Ints{1}}},
       {input},
       {floats({2, 1}, {2, 5})}},
      {"Slice", 13, {}, {input, list({}), list({})}, {input}},
      {"Slice",
       13,
       {},
       {counting({0}), list({-1}), list({kLowest}), list({0}), list({-1})},
       {counting({0})}},
  });
}

TEST(Slice, RefusesListsThatDisagree) {
  const Tensor input = counting({4});
  const Tensor pair = list({0, 0});
  expect_errors({
      {"Slice", 13, {}, {input, list({0}), pair}, "'starts' is [0] and 'ends' is [0, 0]"},
      {"Slice", 13, {}, {input, pair, pair}, "axis 1 is out of range for rank 1"},
      {"Slice", 13, {}, {input, pair, pair, list({0, -1})}, "name axis 0 twice"},
      {"Slice", 13, {}, {input, list({0}), list({1}), Tensor(), list({0})}, "a step cannot be 0"},
  });
}

TEST(Split, TakesItsLengthsInEveryForm) {
  const Tensor input = counting({2, 3});
  const std::vector<Tensor> columns = {floats({2, 2}, {1, 2, 4, 5}), floats({2, 1}, {3, 6})};
  const std::vector<Tensor> rows = {floats({1, 3}, {1, 2, 3}), floats({1, 3}, {4, 5, 6})};
  expect_outputs_for_every_type({
      {"Split", 13, {}, {input}, rows},
      {"Split", 2, {{"axis", 1}, {"split", Ints{2, 1}}}, {input}, columns},
      {"Split", 13, {{"axis", -1}}, {input, list({2, 1})}, columns},
      {"Split", 18, {{"axis", 1}, {"num_outputs", 2}}, {input}, columns},
      {"Split", 18, {}, {input, list({0, 1, 1})}, {counting({0, 3}), rows[0], rows[1]}},
      {"Split", 18, {{"num_outputs", 3}}, {input}, {rows[0], rows[1], counting({0, 3})}},
      {"Split", 13, {}, {counting({0})}, {counting({0}), counting({0})}},
  });
  expect_outputs({{"Split", 1, {{"axis", 1}}, {input, floats({2}, {2, 1})}, columns}});
}

TEST(Split, RefusesPartsThatDoNotMakeTheWhole) {
  const Tensor input = counting({5});
  expect_errors({
      {"Split", 13, {}, {input}, "cannot split a length of 5 into 2 equal parts", 2},
      {"Split", 18, {{"num_outputs", 4}}, {input}, "length of 5 into 4 equal parts", 4},
      {"Split",
       13,
       {},
       {input, list({2, 2})},
       "[2, 2], but must add up to the axis's length, 5",
       2},
      {"Split", 13, {}, {input, list({kHighest, kHighest, 7})}, "must add up", 3},
      {"Split", 13, {}, {input, list({6, -1})}, "no negative entry", 2},
      {"Split", 13, {}, {input, list({5})}, "'split' is [5], but there are 2 outputs", 2},
      {"Split", 18, {}, {input}, "either the input 'split' or the attribute 'num_outputs'"},
      {"Split", 18, {{"num_outputs", 1}}, {input, list({5})}, "and not both"},
      {"Split", 18, {{"num_outputs", 3}}, {input}, "is 3, but it has 2 outputs", 2},
      {"Split", 1, {}, {input, floats({2}, {2.5, 2.5})}, "2.5, which is not a 64-bit integer", 2},
  });
}

TEST(Split, TakesAnEmptyListAsNone) {
  expect_outputs_for_every_type({
      {"Split", 13, {}, {counting({4}), list({})}, {counting({2}), floats({2}, {3, 4})}},
  });
}

}  // namespace
}  // namespace samebit::testing
