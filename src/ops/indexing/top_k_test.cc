#include <map>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(TopK, PutsNanHighestAndGivesTiesToTheLowestIndex) {
  const Tensor data = floats({6}, {0, -kNan, -0.0, kInfinity, -1, kNan});
  const Attributes smallest = {{"largest", 0}, {"sorted", 0}};
  expect_outputs({
      {"TopK",
       11,
       {},
       {data, list({4})},
       {floats({4}, {kNan, kNan, kInfinity, 0}), list({1, 5, 3, 0})}},
      {"TopK", 11, smallest, {data, list({3})}, {floats({3}, {-1, 0, -0.0}), list({4, 0, 2})}},
      {"TopK",
       1,
       {{"k", 2}, {"axis", 0}},
       {floats({3, 2}, {1, 6, 3, 5, 2, 4})},
       {floats({2, 2}, {3, 6, 2, 5}), int64s({2, 2}, {1, 0, 2, 1})}},
      {"TopK",
       11,
       {},
       {list({kHighest - 1, kLowest, kHighest}), list({3})},
       {list({kHighest, kHighest - 1, kLowest}), list({2, 0, 1})}},
      {"TopK", 10, {}, {data, list({0})}, {counting({0}), list({})}},
  });
  expect_errors({
      {"TopK", 11, {}, {data, list({7})}, "k is 7, but must be from 0 to 6", 2},
      {"TopK", 11, {}, {data, list({})}, "'K' must have one element", 2},
  });
}

TEST(TopK, AgreesWithAStableSortOnLongRowsWithManyTies) {
  constexpr std::int64_t kRows = 24;
  constexpr std::int64_t kLength = 500;
  std::vector<std::int64_t> values(kRows * kLength);
  for (std::int64_t place = 0; place < std::ssize(values); ++place) {
    values[place] = place * place % 101 - 50;
  }
  for (const std::int64_t k : {1, 7, 300}) {
    std::vector<std::int64_t> expected;
    for (std::int64_t row = 0; row < kRows; ++row) {
      std::multimap<std::int64_t, std::int64_t> sorted;
      for (std::int64_t index = 0; index < kLength; ++index) {
        sorted.emplace(-values[row * kLength + index], index);
      }
      for (auto entry = sorted.begin(); std::ssize(expected) < (row + 1) * k; ++entry) {
        expected.push_back(entry->second);
      }
    }
    Sketch sketch;
    sketch.output(sketch.node_with_outputs(
        2, "TopK",
        {sketch.input(int64s({kRows, kLength}, values)), sketch.constant(list({k}))})[1]);
    EXPECT_TRUE(
        same_tensor(run_everywhere(sketch, {2}).at(0).tensor(), int64s({kRows, k}, expected)));
  }
}

}  // namespace
}  // namespace samebit::testing
