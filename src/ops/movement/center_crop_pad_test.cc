#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(CenterCropPad, CropsAndPadsTheOddElementAtTheEnd) {
  const Tensor data = counting({1, 5});
  expect_outputs_for_every_type({
      {"CenterCropPad", 18, {}, {data, list({4, 2})}, {floats({4, 2}, {0, 0, 2, 3, 0, 0, 0, 0})}},
      {"CenterCropPad", 18, {{"axes", Ints{-1}}}, {data, list({3})}, {floats({1, 3}, {2, 3, 4})}},
      {"CenterCropPad", 18, {}, {counting({0}), list({2})}, {floats({2}, {0, 0})}},
  });
  expect_errors({
      {"CenterCropPad", 18, {}, {data, list({1})}, "an entry for each of 2 axes"},
      {"CenterCropPad", 18, {}, {data, list({1, -1})}, "no negative entry"},
      {"CenterCropPad", 18, {{"axes", Ints{1, -1}}}, {data, list({1, 1})}, "name axis 1 twice"},
  });
}

}  // namespace
}  // namespace samebit::testing
