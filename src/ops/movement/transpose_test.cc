#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Transpose, ReordersAxesAndByDefaultReversesThem) {
  const Tensor cube = counting({2, 2, 2});
  expect_outputs_for_every_type({
      {"Transpose", 21, {}, {counting({2, 3})}, {floats({3, 2}, {1, 4, 2, 5, 3, 6})}},
      {"Transpose",
       1,
       {{"perm", Ints{1, 2, 0}}},
       {cube},
       {floats({2, 2, 2}, {1, 5, 2, 6, 3, 7, 4, 8})}},
      {"Transpose", 21, {}, {counting({})}, {counting({})}},
      {"Transpose", 21, {}, {counting({0, 3})}, {counting({3, 0})}},
  });
}

TEST(Transpose, RefusesWhatIsNoPermutationOfItsAxes) {
  const Tensor input = counting({2, 3});
  expect_errors({
      {"Transpose", 21, {{"perm", Ints{0, 0}}}, {input}, "[0, 0], but must name 0 to 1 once each"},
      {"Transpose", 21, {{"perm", Ints{0, 2}}}, {input}, "must name 0 to 1 once each"},
      {"Transpose", 21, {{"perm", Ints{0}}}, {input}, "[0], but the input has rank 2"},
  });
}

}  // namespace
}  // namespace samebit::testing
