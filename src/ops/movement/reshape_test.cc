#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Reshape, ResolvesZeroAndMinusOne) {
  const Tensor input = counting({2, 3, 2});
  expect_outputs_for_every_type({
      {"Reshape", 21, {}, {input, list({4, 3})}, {counting({4, 3})}},
      {"Reshape", 21, {}, {input, list({0, -1})}, {counting({2, 6})}},
      {"Reshape", 5, {}, {input, list({-1, 0, 1, 1})}, {counting({4, 3, 1, 1})}},
      {"Reshape", 1, {{"shape", Ints{-1}}}, {input}, {counting({12})}},
      {"Reshape", 21, {}, {counting({1, 1}), list({})}, {counting({})}},
  });
}

TEST(Reshape, TreatsEmptyTensorsLikeOthers) {
  const Tensor input = counting({0, 3, 2});
  expect_outputs({
      {"Reshape", 21, {}, {input, list({0, -1})}, {counting({0, 6})}},
      {"Reshape", 21, {}, {input, list({-1, 5})}, {counting({0, 5})}},
      {"Reshape", 21, {{"allowzero", 1}}, {input, list({7, 0})}, {counting({7, 0})}},
  });
}

TEST(Reshape, SaysWhyAShapeDoesNotFit) {
  const Tensor input = counting({2, 3});
  expect_errors({
      {"Reshape", 21, {}, {input, list({4})}, "reshape [2, 3] to [4]: they have 6 and 4 elements"},
      {"Reshape", 21, {}, {input, list({4, -1})}, "6 is not a multiple of 4"},
      {"Reshape", 21, {}, {input, list({-1, -1})}, "only one dimension may be negative"},
      {"Reshape", 21, {}, {input, list({-2, 3})}, "it must be -1"},
      {"Reshape", 21, {}, {input, list({2, 3, 0})}, "axis 2, which it lacks"},
      {"Reshape", 21, {{"allowzero", 1}}, {input, list({0, -1})}, "could be any length"},
      {"Reshape", 21, {}, {input, list({kHighest, kHighest, -1})}, "too many elements"},
      {"Reshape", 21, {}, {input, int64s({2, 2}, {1, 1, 2, 3})}, "'shape' must have rank 1"},
      {"Reshape", 13, {{"allowzero", 1}}, {input, list({6})}, "not known at opset 13"},
  });
}

TEST(Flatten, CutsAtAnyPlaceBetweenAxes) {
  const Tensor input = counting({2, 3, 2});
  expect_outputs_for_every_type({
      {"Flatten", 1, {}, {input}, {counting({2, 6})}},
      {"Flatten", 21, {{"axis", 0}}, {input}, {counting({1, 12})}},
      {"Flatten", 21, {{"axis", 3}}, {input}, {counting({12, 1})}},
      {"Flatten", 21, {{"axis", -1}}, {input}, {counting({6, 2})}},
      {"Flatten", 21, {{"axis", 0}}, {counting({})}, {counting({1, 1})}},
      {"Flatten", 21, {}, {counting({0, 3, 2})}, {counting({0, 6})}},
  });
  expect_errors({{"Flatten", 21, {{"axis", 4}}, {input}, "axis 4 is out of range for rank 3"}});
}

TEST(Squeeze, DropsTheNamedAxesOrElseAllOfLengthOne) {
  const Tensor input = counting({1, 3, 1});
  expect_outputs_for_every_type({
      {"Squeeze", 21, {}, {input}, {counting({3})}},
      {"Squeeze", 21, {}, {input, list({-1})}, {counting({1, 3})}},
      {"Squeeze", 21, {}, {input, list({2, -1})}, {counting({1, 3})}},
      {"Squeeze", 21, {}, {input, int64s({2, 1}, {0, 2})}, {counting({3})}},
      {"Squeeze", 21, {}, {input, list({})}, {counting({3})}},
      {"Squeeze", 11, {{"axes", Ints{}}}, {input}, {counting({3})}},
      {"Squeeze", 11, {{"axes", Ints{0}}}, {input}, {counting({3, 1})}},
  });
  expect_errors({
      {"Squeeze", 21, {}, {input, list({1})}, "cannot squeeze axis 1 of [1, 3, 1]"},
      {"Squeeze", 21, {}, {input, list({kLowest})}, "is out of range for rank 3"},
      {"Squeeze", 13, {{"axes", Ints{0}}}, {input}, "'axes' is not known at opset 13"},
  });
}

TEST(Unsqueeze, CountsAxesInTheOutput) {
  const Tensor input = counting({2, 3});
  expect_outputs_for_every_type({
      {"Unsqueeze", 21, {}, {input, list({-1, 1})}, {counting({2, 1, 3, 1})}},
      {"Unsqueeze", 21, {}, {counting({}), int64s({}, {0})}, {counting({1})}},
      {"Unsqueeze", 1, {{"axes", Ints{0, 1, 2, 4, 6}}}, {input}, {counting({1, 1, 1, 2, 1, 3, 1})}},
  });
  expect_errors({
      {"Unsqueeze", 21, {}, {input, list({0, -4})}, "name axis 0 twice"},
      {"Unsqueeze", 21, {}, {input, list({3})}, "axis 3 is out of range for rank 3"},
  });
}

}  // namespace
}  // namespace samebit::testing
