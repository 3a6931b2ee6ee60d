#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(ShapeOf, GivesTheDimensionsBetweenClampedAxes) {
  const Tensor input = counting({2, 0, 4});
  expect_outputs({
      {"Shape", 1, {}, {input}, {list({2, 0, 4})}},
      {"Shape", 15, {{"start", -2}}, {input}, {list({0, 4})}},
      {"Shape", 15, {{"start", kLowest}, {"end", -1}}, {input}, {list({2, 0})}},
      {"Shape", 15, {{"start", 2}, {"end", 1}}, {input}, {list({})}},
      {"Shape", 15, {{"start", 9}}, {input}, {list({})}},
      {"Shape", 15, {}, {counting({})}, {list({})}},
  });
  expect_outputs_for_every_type({{"Shape", 25, {}, {counting({2, 3})}, {list({2, 3})}}});
  expect_errors({{"Shape", 13, {{"start", 1}}, {input}, "'start' is not known at opset 13"}});
}

TEST(Size, CountsElements) {
  expect_outputs_for_every_type({
      {"Size", 25, {}, {counting({2, 3})}, {int64s({}, {6})}},
      {"Size", 1, {}, {counting({2, 0})}, {int64s({}, {0})}},
      {"Size", 1, {}, {counting({})}, {int64s({}, {1})}},
  });
}

}  // namespace
}  // namespace samebit::testing
