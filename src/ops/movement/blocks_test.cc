#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Blocks, MoveBetweenChannelsAndPixels) {
  const Tensor deep = counting({1, 8, 1, 2});
  const Tensor by_block =
      floats({1, 2, 2, 4}, {1, 5, 2, 6, 9, 13, 10, 14, 3, 7, 4, 8, 11, 15, 12, 16});
  const Tensor by_channel =
      floats({1, 2, 2, 4}, {1, 3, 2, 4, 5, 7, 6, 8, 9, 11, 10, 12, 13, 15, 14, 16});
  expect_outputs_for_every_type({
      {"DepthToSpace", 1, {{"blocksize", 2}}, {deep}, {by_block}},
      {"DepthToSpace", 13, {{"blocksize", 2}, {"mode", "CRD"}}, {deep}, {by_channel}},
      {"SpaceToDepth", 13, {{"blocksize", 2}}, {by_block}, {deep}},
      {"SpaceToDepth", 13, {{"blocksize", 2}}, {counting({1, 1, 0, 2})}, {counting({1, 4, 0, 1})}},
  });
  expect_errors({
      {"DepthToSpace",
       13,
       {{"blocksize", 4}},
       {deep},
       "axis 1 has length 8, but blocks of 4 need a multiple of 16"},
      {"SpaceToDepth", 13, {{"blocksize", 2}}, {deep}, "axis 2 has length 1"},
      {"SpaceToDepth", 13, {{"blocksize", 0}}, {deep}, "must be at least 1"},
      {"DepthToSpace", 13, {{"blocksize", kHighest}}, {deep}, "more than 2^63"},
      {"DepthToSpace",
       13,
       {{"blocksize", 1}},
       {counting({2})},
       "has shape [2], but must have rank 4"},
  });
}

TEST(SpaceToDepth, KeepsAChannelsPixelsTogetherInModeCrd) {
  const Tensor wide = floats({1, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  expect_outputs({
      {"SpaceToDepth",
       28,
       {{"blocksize", 2}, {"mode", "CRD"}},
       {wide},
       {wide.reshaped({1, 8, 1, 1})}},
  });
}

}  // namespace
}  // namespace samebit::testing
