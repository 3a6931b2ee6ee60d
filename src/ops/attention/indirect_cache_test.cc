#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(BeamCaches, HaveRoomToSpareAndLendTheirPastToOtherBeams) {
  const std::string multi_head = "com.microsoft.MultiHeadAttention";
  const Attributes head = {{"num_heads", 1}};
  const Attributes sharing = {{"num_heads", 1}, {"past_present_share_buffer", 1}};
  const Tensor zeros = floats({2, 1, 1}, {0, 0});
  const Tensor values = floats({2, 1, 1}, {10, 20});
  const Tensor past = floats({2, 1, 3, 1}, {2, kNan, kNan, 4, kNan, kNan});
  const Tensor one = int32s({1}, {1});
  const Tensor swapped = int32s({1, 2, 1}, {1, 0});
  const auto outputs = [](float first, float second) {
    return std::vector{floats({2, 1, 1}, {first, second}), floats({2, 1, 3, 1}, {2, 0, 0, 4, 0, 0}),
                       floats({2, 1, 3, 1}, {2, 10, 0, 4, 20, 0})};
  };
  expect_outputs({
      {multi_head, 1, head, {zeros, zeros, values, {}, {}, {}, past, past, one}, outputs(6, 12)},
      {multi_head,
       1,
       head,
       {zeros, zeros, values, {}, {}, {}, past, past, one, swapped},
       outputs(7, 11)},
      {"com.microsoft.DecoderMaskedMultiHeadAttention",
       1,
       sharing,
       {floats({2, 1, 3}, {0, 0, 10, 0, 0, 20}),
        {},
        {},
        {},
        {},
        past,
        past,
        one,
        int32s({1}, {2}),
        swapped},
       outputs(7, 11)},
      {"com.microsoft.Attention",
       1,
       sharing,
       {floats({1, 1, 1}, {1}),
        floats({1, 3}, {0, 5, 8}),
        {},
        {},
        floats({2, 1, 1, 3, 1}, {1, 9, 9, 2, 9, 9}),
        {},
        one},
       {floats({1, 1, 1}, {5}), floats({2, 1, 1, 3, 1}, {1, 5, 0, 2, 8, 0})}},
  });
  expect_errors({
      {multi_head,
       1,
       head,
       {zeros, zeros, values, {}, {}, {}, past, past, int32s({1}, {3})},
       "the past has room for 3"},
      {multi_head,
       1,
       head,
       {zeros, zeros, values, {}, {}, {}, past, past, one, int32s({1, 2, 1}, {0, 2})},
       "element 1 of cache_indirection is 2"},
      {multi_head,
       1,
       head,
       {zeros, zeros, values, {}, {}, {}, past, past, one, int32s({1, 1, 1}, {0})},
       "there are 2 beams in all"},
  });
}

}  // namespace
}  // namespace samebit::testing
