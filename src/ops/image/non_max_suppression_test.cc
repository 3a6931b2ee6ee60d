#include <cstdint>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(NonMaxSuppression, PicksByScoreAndThenByIndex) {
  // The first two overlap by 1/2, and the second has its corners swapped.
  const Tensor boxes = floats({1, 3, 4}, {0, 0, 1, 2, 1, 1, 0, 0, 5, 5, 6, 6});
  const Tensor scores = floats({1, 2, 3}, {1, 1, kNan, 1, 3, 2});
  const auto pick = [&](std::int64_t count, float overlap, const Tensor& least,
                        const Ints& triples) -> OperatorCase {
    return {"NonMaxSuppression",
            11,
            {},
            {boxes, scores, list({count}), floats({}, {overlap}), least},
            {int64s({std::ssize(triples) / 3, 3}, triples)}};
  };
  expect_outputs({
      pick(9, 0.4F, Tensor(), {0, 0, 0, 0, 1, 1, 0, 1, 2}),
      pick(2, 0.5F, Tensor(), {0, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 2}),
      pick(9, 0.5F, floats({}, {2}), {0, 1, 1}),
      {"NonMaxSuppression", 10, {}, {boxes, scores}, {int64s({0, 3}, {})}},
      {"NonMaxSuppression",
       11,
       {{"center_point_box", 1}},
       {floats({1, 2, 4}, {0, 0, 4, 4, 3, 0, 4, 4}), counting({1, 1, 2}), list({2})},
       {int64s({1, 3}, {0, 0, 1})}},
  });
  expect_errors({
      {"NonMaxSuppression", 11, {}, {boxes, counting({1, 1, 2})}, "must be [batch, boxes, 4]"},
      {"NonMaxSuppression", 11, {}, {boxes, scores, list({1}), floats({}, {2})}, "between 0 and 1"},
  });
}

}  // namespace
}  // namespace samebit::testing
