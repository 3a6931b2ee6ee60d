#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Crop, CutsOffBordersOrKeepsAGivenSize) {
  const Tensor x = counting({1, 1, 3, 4});
  expect_outputs({
      {"Crop", 7, {{"border", Ints{2, 1, 1, 0}}}, {x}, {floats({1, 1, 2, 1}, {7, 11})}},
      {"Crop",
       7,
       {{"border", Ints{1, 0, 0, 0}}, {"scale", Ints{1, 2}}},
       {x},
       {floats({1, 1, 1, 2}, {2, 3})}},
  });
  expect_errors({
      {"Crop", 7, {{"border", Ints{0, 2, 0, 2}}}, {x}, "axis 2 of [1, 1, 3, 4] is too short"},
      {"Crop",
       7,
       {{"border", Ints{0, -1, 0, 0}}},
       {x},
       "must have 4 numbers, none of them negative"},
      {"Crop", 7, {{"border", Ints{0, 0, 0, 0}}}, {counting({3})}, "rank"},
  });
}

}  // namespace
}  // namespace samebit::testing
