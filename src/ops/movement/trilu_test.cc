#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Trilu, KeepsTheTriangleFromTheKthDiagonal) {
  const Tensor input = counting({2, 3});
  const Tensor zeros = floats({2, 3}, {0, 0, 0, 0, 0, 0});
  const Attributes lower = {{"upper", 0}};
  const auto k = [](std::int64_t value) { return int64s({}, {value}); };
  expect_outputs_for_every_type({
      {"Trilu", 14, {}, {input}, {floats({2, 3}, {1, 2, 3, 0, 5, 6})}},
      {"Trilu", 14, {}, {input, k(1)}, {floats({2, 3}, {0, 2, 3, 0, 0, 6})}},
      {"Trilu", 14, lower, {input, k(-1)}, {floats({2, 3}, {0, 0, 0, 4, 0, 0})}},
      {"Trilu", 14, lower, {counting({2, 2, 2})}, {floats({2, 2, 2}, {1, 0, 3, 4, 5, 0, 7, 8})}},
      {"Trilu", 14, {}, {input, k(kLowest)}, {input}},
      {"Trilu", 14, {}, {input, k(kHighest)}, {zeros}},
      {"Trilu", 14, lower, {input, k(kLowest)}, {zeros}},
      {"Trilu", 14, lower, {input, k(kHighest)}, {input}},
      {"Trilu", 14, {}, {counting({3, 0})}, {counting({3, 0})}},
  });
}

TEST(Trilu, GivesOneResultAtAnyThreadCount) {
  Sketch sketch;
  sketch.output(sketch.node("Trilu", {sketch.input(counting({5, 101, 150}))}));
  run_everywhere(sketch, {2, 3});
}

TEST(Trilu, NeedsMatricesAndOneDiagonal) {
  expect_errors({
      {"Trilu", 14, {}, {counting({3})}, "the input has rank 1, but needs at least 2"},
      {"Trilu", 14, {}, {counting({2, 2}), list({0, 1})}, "'k' must have one element"},
  });
}

}  // namespace
}  // namespace samebit::testing
