#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(OneHot, MarksIndicesInRangeAlongANewAxis) {
  const Tensor values = floats({2}, {2, 1});
  const Tensor depth = int64s({}, {3});
  expect_outputs_for_every_type({
      {"OneHot",
       11,
       {},
       {list({0, -1, 3, -4}), depth, values},
       {floats({4, 3}, {1, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2, 2})}},
      {"OneHot",
       11,
       {{"axis", 0}},
       {doubles({2}, {1.9, 0}), doubles({1}, {2.5}), values},
       {floats({2, 2}, {2, 1, 1, 2})}},
      {"OneHot", 9, {}, {int64s({}, {-1}), depth, values}, {floats({3}, {2, 2, 2})}},
      {"OneHot",
       11,
       {},
       {Tensor::of<std::uint64_t>({}, {~std::uint64_t{0}}), depth, values},
       {floats({3}, {2, 2, 2})}},
      {"OneHot", 11, {}, {list({1}), list({0}), values}, {counting({1, 0})}},
  });
  expect_errors({
      {"OneHot", 11, {}, {list({0}), list({-1}), values}, "'depth' is -1"},
      {"OneHot", 11, {}, {list({0}), list({}), values}, "'depth' must have one element"},
      {"OneHot", 11, {}, {list({0}), depth, counting({1})}, "'values' has shape [1]"},
      {"OneHot", 11, {{"axis", 2}}, {list({0}), depth, values}, "axis 2 is out of range"},
  });
}

TEST(EyeLike, PutsOnesOnAnyDiagonal) {
  const Tensor data = counting({2, 3});
  const Tensor zeros = floats({2, 3}, {0, 0, 0, 0, 0, 0});
  const Tensor halves = from_bits(ElementType::kFloat16, {1, 2}, {0x3C00, 0});
  expect_outputs({
      {"EyeLike", 9, {{"k", 1}}, {data}, {floats({2, 3}, {0, 1, 0, 0, 0, 1})}},
      {"EyeLike", 22, {{"k", -1}, {"dtype", 7}}, {data}, {int64s({2, 3}, {0, 0, 0, 1, 0, 0})}},
      {"EyeLike", 22, {{"k", kLowest}}, {data}, {zeros}},
      {"EyeLike", 22, {{"k", kHighest}}, {data}, {zeros}},
      {"EyeLike", 22, {{"dtype", 10}}, {counting({1, 2})}, {halves}},
      {"EyeLike", 22, {}, {halves}, {halves}},
  });
  expect_errors({{"EyeLike", 22, {}, {counting({2})}, "has shape [2], but must have rank 2"}});
}

}  // namespace
}  // namespace samebit::testing
