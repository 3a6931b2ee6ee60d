#include <cstdint>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Reduce, ComputesEachReductionForFloatsAndIntegers) {
  struct Row {
    const char* op_type;
    float of_floats;
    std::int64_t of_integers;
  };
  const std::vector<Row> rows = {
      {"ReduceSum", -1, -1}, {"ReduceMean", -0.5, 0},  {"ReduceMax", 3, 3},
      {"ReduceMin", -4, -4}, {"ReduceProd", -12, -12}, {"ReduceSumSquare", 25, 25},
      {"ReduceL1", 7, 7},    {"ReduceL2", 5, 5},
  };
  for (const Row& row : rows) {
    expect_outputs({
        {row.op_type, 18, {}, {floats({2}, {3, -4})}, {floats({1}, {row.of_floats})}},
        {row.op_type, 11, {{"axes", Ints{-1}}}, {list({3, -4})}, {list({row.of_integers})}},
    });
  }
}

TEST(Reduce, TakesItsAxesFromAnInputOrAnOldAttribute) {
  const Tensor cube = floats({2, 2, 2}, {1, 2, 4, 8, 16, 32, 64, 128});
  const Attributes no_axes_means_none = {{"noop_with_empty_axes", 1}};
  const Tensor pair = floats({2}, {-0.0F, -3});
  expect_outputs({
      {"ReduceSum", 13, {}, {cube, list({1})}, {floats({2, 1, 2}, {5, 10, 80, 160})}},
      {"ReduceSum", 13, {{"keepdims", 0}}, {cube, list({-1, 0})}, {floats({2}, {51, 204})}},
      {"ReduceSum",
       1,
       {{"axes", Ints{0}}, {"keepdims", 0}},
       {cube},
       {floats({2, 2}, {17, 34, 68, 136})}},
      {"ReduceSum", 13, {{"keepdims", 0}}, {cube, list({})}, {floats({}, {255})}},
      {"ReduceMax", 18, {}, {floats({}, {3})}, {floats({}, {3})}},
      {"ReduceSum", 13, no_axes_means_none, {pair, list({})}, {pair}},
      {"ReduceMean", 18, no_axes_means_none, {pair}, {pair}},
      {"ReduceSumSquare", 18, no_axes_means_none, {pair}, {floats({2}, {0, 9})}},
      {"ReduceL1", 18, no_axes_means_none, {pair}, {floats({2}, {0, 3})}},
  });
}

TEST(Reduce, GivesTheIdentityForNoElements) {
  const Tensor none = floats({0}, {});
  expect_outputs({
      {"ReduceSum", 13, {}, {floats({2, 0}, {}), list({1})}, {floats({2, 1}, {0, 0})}},
      {"ReduceSum", 13, {}, {floats({2, 0}, {}), list({0})}, {floats({1, 0}, {})}},
      {"ReduceMean", 18, {}, {none}, {floats({1}, {0})}},
      {"ReduceMean", 18, {}, {list({})}, {list({0})}},
      {"ReduceProd", 18, {}, {none}, {floats({1}, {1})}},
      {"ReduceL2", 18, {}, {none}, {floats({1}, {0})}},
      {"ReduceMax", 20, {}, {none}, {floats({1}, {-kInfinity})}},
      {"ReduceMin", 20, {}, {list({})}, {list({INT64_MAX})}},
      {"ReduceMin", 20, {}, {bools({0}, {})}, {bools({1}, {true})}},
  });
}

TEST(Reduce, SumsByLogicalIndexWhicheverAxesAreReduced) {
  // Rule 3 adds elements 0 and 2, and 1 and 3, first. In plain order the sum would be 2.
  const std::vector<float> terms = {0x1p24F, 1, -0x1p24F, 2};
  const std::vector<float> interleaved = {0x1p24F, 0, 1, 0, -0x1p24F, 0, 2, 0};
  const Attributes drop = {{"keepdims", 0}};
  expect_outputs({
      {"ReduceSum", 13, drop, {floats({4}, terms)}, {floats({}, {3})}},
      {"ReduceSum", 13, drop, {floats({4, 2}, interleaved), list({0})}, {floats({2}, {3, 0})}},
      {"ReduceMean",
       18,
       drop,
       {floats({2, 2, 2}, interleaved), list({1, 0})},
       {floats({2}, {0.75, 0})}},
  });
}

TEST(Reduce, KeepsIntegersExactAndFollowsRule6) {
  expect_outputs({
      {"ReduceSum", 13, {}, {list({INT64_MAX - 3, 1})}, {list({INT64_MAX - 2})}},
      {"ReduceMean",
       18,
       {},
       {int32s({2}, {INT32_MAX, INT32_MAX - 2})},
       {int32s({1}, {INT32_MAX - 1})}},
      {"ReduceL2", 18, {}, {int32s({3}, {-300'000, 400'000, 999})}, {int32s({1}, {500'000})}},
      {"ReduceMax", 20, {}, {list({1, 0x80000000})}, {list({0x80000000})}},
      {"ReduceMax", 20, {}, {bools({2}, {false, true})}, {bools({1}, {true})}},
      {"ReduceMax", 20, {}, {floats({3}, {1, kNan, 2})}, {floats({1}, {kNan})}},
      {"ReduceMin", 20, {}, {floats({3}, {0, -0.0F, 0})}, {floats({1}, {-0.0F})}},
  });
}

TEST(ArgMaxAndArgMin, PointAtTheFirstOrLastExtremeAndAtNan) {
  const Tensor input = floats({2, 3}, {5, 1, 5, 2, 2, 7});
  const Tensor with_nans = floats({4}, {1, kNan, kNan, 2});
  expect_outputs({
      {"ArgMax", 1, {}, {input}, {int64s({1, 3}, {0, 1, 1})}},
      {"ArgMax", 13, {{"axis", -1}, {"keepdims", 0}}, {input}, {list({0, 2})}},
      {"ArgMin", 13, {{"axis", 1}, {"select_last_index", 1}}, {input}, {int64s({2, 1}, {1, 1})}},
      {"ArgMax", 13, {}, {with_nans}, {list({1})}},
      {"ArgMin", 13, {{"select_last_index", 1}}, {with_nans}, {list({2})}},
      {"ArgMax", 13, {}, {floats({2}, {-0.0F, 0})}, {list({0})}},
      {"ArgMax", 13, {}, {list({INT64_MAX - 1, INT64_MAX})}, {list({1})}},
      {"ArgMin", 13, {}, {floats({2, 0}, {})}, {int64s({1, 0}, {})}},
  });
}

TEST(Reduce, RefusesWhatItCannotRun) {
  const Tensor input = floats({1, 1}, {1});
  expect_errors({
      {"ReduceSum", 13, {}, {input, list({2})}, "axis 2 is out of range for rank 2"},
      {"ReduceSum", 13, {}, {floats({}, {1}), list({1})}, "axis 1 is out of range for rank 0"},
      {"ReduceMax", 18, {{"axes", Ints{0}}}, {input}, "attribute 'axes' is not known at opset 18"},
      {"ArgMax", 13, {}, {floats({0, 2}, {})}, "axis 0 of [0, 2] is empty"},
  });
}

TEST(ReduceLogSumExp, ShiftsByTheLargestAndKeepsInfinities) {
  const float lowest = -kInfinity;
  const Tensor rows =
      floats({4, 2}, {1000, 1000, lowest, lowest, kInfinity, lowest, kNan, kInfinity});
  expect_outputs({
      {"ReduceLogSumExp",
       18,
       {},
       {rows, list({1})},
       {floats({4, 1}, {1000.693147F, lowest, kInfinity, kNan})}},
      {"ReduceLogSumExp", 13, {}, {floats({0}, {})}, {floats({1}, {lowest})}},
      {"ReduceLogSumExp", 13, {}, {list({INT64_MAX - 2, INT64_MIN})}, {list({INT64_MAX - 2})}},
      {"ReduceLogSumExp", 13, {}, {int32s({3}, {5, 5, 5})}, {int32s({1}, {6})}},
      {"ReduceLogSumExp", 13, {}, {int32s({3}, {-5, -5, -5})}, {int32s({1}, {-3})}},
  });
}

TEST(ReduceLogSum, TakesTheLogarithmEvenOverNoAxes) {
  expect_outputs({
      {"ReduceLogSum", 1, {}, {floats({2}, {-1, 3})}, {floats({1}, {0.69314718F})}},
      {"ReduceLogSum",
       18,
       {{"noop_with_empty_axes", 1}},
       {floats({2}, {1, 0})},
       {floats({2}, {0, -kInfinity})}},
      {"ReduceLogSum", 18, {}, {int32s({2}, {INT32_MAX, INT32_MAX})}, {int32s({1}, {22})}},
  });
}

TEST(Reduce, TakesARepeatedAxisOnceAndAScalarAsOneElement) {
  const Tensor scalar = floats({}, {-3});
  expect_outputs({
      {"ReduceSum", 13, {}, {floats({1, 2}, {1, 2}), list({1, -1})}, {floats({1, 1}, {3})}},
      {"ReduceL1", 18, {}, {scalar, list({0})}, {floats({}, {3})}},
      {"ReduceMax", 18, {{"keepdims", 0}}, {scalar, list({-1})}, {scalar}},
      {"ArgMax", 13, {}, {scalar}, {int64s({}, {0})}},
  });
}

}  // namespace
}  // namespace samebit::testing
