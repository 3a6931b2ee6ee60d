#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(OtherSpellings, MoveElementsAsTheStandardOperatorsDo) {
  const Tensor x = counting({2, 2});
  expect_outputs_for_every_type({
      {"DynamicSlice", 9, {}, {x, list({1}), list({9}), list({1})}, {floats({2, 1}, {2, 4})}},
      {"DynamicSlice", 9, {}, {x, list({-1}), list({2})}, {floats({1, 2}, {3, 4})}},
      {"MemcpyFromHost", 1, {}, {x}, {x}},
      {"MemcpyToHost", 1, {}, {x}, {x}},
      {"com.microsoft.SampleOp", 1, {}, {x}, {x}},
      {"com.microsoft.ExpandDims", 1, {}, {x, int32s({}, {-1})}, {counting({2, 2, 1})}},
      {"com.microsoft.Pad",
       1,
       {},
       {x, int64s({1, 4}, {0, 1, -1, 0}), floats({1}, {7})},
       {floats({1, 3}, {7, 1, 2})}},
      {"com.microsoft.Pad",
       1,
       {{"mode", "edge"}},
       {counting({2}), list({0, 1})},
       {floats({3}, {1, 2, 2})}},
      {"com.microsoft.Trilu", 1, {{"upper", 0}}, {x}, {floats({2, 2}, {1, 0, 3, 4})}},
      {"com.microsoft.GatherND", 1, {}, {x, int32s({1, 2}, {1, 0})}, {floats({1}, {3})}},
  });
  expect_errors({{"com.microsoft.ExpandDims", 1, {}, {x, int32s({}, {3})}, "axis 3"}});
}

TEST(OtherSpellings, RangeStepsByOneByDefault) {
  expect_outputs({
      {"com.microsoft.Range", 1, {}, {list({2}), list({5})}, {list({2, 3, 4})}},
      {"com.microsoft.Range",
       1,
       {},
       {floats({}, {1}), floats({}, {0}), floats({}, {-0.5F})},
       {floats({2}, {1, 0.5F})}},
  });
}

}  // namespace
}  // namespace samebit::testing
