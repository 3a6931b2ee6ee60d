#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

/// Splits `data`, and joins the parts again.
Tensor rejoined(const Tensor& data, const Tensor& split, const Attributes& splitting,
                const Attributes& joining) {
  Sketch sketch;
  const std::string lengths = split.type() == ElementType::kUndefined ? "" : sketch.input(split);
  const std::string parts =
      sketch.node("SplitToSequence", {sketch.input(data), lengths}, splitting);
  sketch.output(sketch.node("ConcatFromSequence", {parts}, joining));
  return run_everywhere(sketch).at(0).tensor();
}

/// Applies an operator to the sequence [1], [2], [3], and joins the result if it is a sequence.
Tensor applied(const std::string& op_type, const std::vector<Tensor>& arguments) {
  Sketch sketch;
  std::vector<std::string> inputs = {
      sketch.node("SequenceConstruct",
                  {sketch.input(list({1})), sketch.constant(list({2})), sketch.input(list({3}))})};
  for (const Tensor& argument : arguments) {
    inputs.push_back(sketch.input(argument));
  }
  const std::string result = sketch.node(op_type, inputs);
  const bool is_sequence = op_type == "SequenceInsert" || op_type == "SequenceErase";
  sketch.output(is_sequence ? sketch.node("ConcatFromSequence", {result}, {{"axis", 0}}) : result);
  return run_everywhere(sketch).at(0).tensor();
}

Tensor at(std::int32_t position) {
  return Tensor::of<std::int32_t>({}, {position});
}

TEST(SplitToSequence, DropsTheAxisForAScalarSplitOf1AsPyTorchsUnbindDoes) {
  const Attributes drops = {{"keepdims", 0}};
  const Attributes joins = {{"axis", 0}};
  EXPECT_TRUE(same_tensor(rejoined(counting({2, 3}), at(1), drops, joins), counting({6})));
  EXPECT_TRUE(same_tensor(rejoined(counting({2, 3}), at(2), drops, joins), counting({2, 3})));
  EXPECT_TRUE(
      same_tensor(rejoined(counting({2, 3}), list({1, 1}), drops, joins), counting({2, 3})));
}

TEST(Sequence, CountsPositionsFromEitherEndAndDefaultsToTheLast) {
  EXPECT_TRUE(same_tensor(applied("SequenceLength", {}), int64s({}, {3})));
  EXPECT_TRUE(same_tensor(applied("SequenceAt", {at(-3)}), list({1})));
  EXPECT_TRUE(same_tensor(applied("SequenceAt", {at(2)}), list({3})));
  EXPECT_TRUE(same_tensor(applied("SequenceInsert", {list({9})}), list({1, 2, 3, 9})));
  EXPECT_TRUE(same_tensor(applied("SequenceInsert", {list({9}), at(3)}), list({1, 2, 3, 9})));
  EXPECT_TRUE(
      same_tensor(applied("SequenceInsert", {list({8, 9}), at(-1)}), list({1, 2, 8, 9, 3})));
  EXPECT_TRUE(same_tensor(applied("SequenceErase", {}), list({1, 2})));
  EXPECT_TRUE(same_tensor(applied("SequenceErase", {at(0)}), list({2, 3})));
}

TEST(Sequence, RefusesPositionsOutOfRangeAndItemsThatDoNotFit) {
  const auto error = [](const std::string& op_type, const std::vector<Tensor>& arguments) {
    return error_of([&] { applied(op_type, arguments); });
  };
  EXPECT_TRUE(
      contains(error("SequenceAt", {at(3)}), "position 3 is out of range for a sequence of 3"));
  EXPECT_TRUE(contains(error("SequenceErase", {at(-4)}), "position -4 is out of range"));
  EXPECT_TRUE(contains(error("SequenceInsert", {list({9}), at(4)}), "position 4 is out of range"));
  EXPECT_TRUE(contains(error("SequenceInsert", {counting({1})}),
                       "is float32, but the sequence holds int64"));
  EXPECT_TRUE(contains(error("SequenceInsert", {int64s({}, {9})}),
                       "item 0 has the shape [1] and item 3 has []"));
  expect_errors({
      {"SequenceLength", 11, {}, {list({1})}, "is int64, but must be a sequence"},
      {"SequenceConstruct", 11, {}, {list({1}), counting({1})}, "is float32, but must be int64"},
      {"SplitToSequence", 11, {}, {counting({4}), at(0)}, "a scalar must be positive"},
      {"SplitToSequence", 11, {}, {counting({4}), list({5, -1})}, "no negative entry"},
      {"SplitToSequence",
       11,
       {},
       {counting({4}), list({kHighest, kHighest, 6})},
       "must add up to the axis's length, 4"},
  });
}

TEST(Sequence, SplitsAndJoinsAlongAnyAxis) {
  const Tensor data = counting({2, 3});
  const Tensor transposed = floats({3, 2}, {1, 4, 2, 5, 3, 6});
  const Attributes columns = {{"axis", -1}, {"keepdims", 0}};
  EXPECT_TRUE(same_tensor(rejoined(data, {}, columns, {{"axis", 0}, {"new_axis", 1}}), transposed));
  EXPECT_TRUE(same_tensor(rejoined(data, {}, columns, {{"axis", -1}, {"new_axis", 1}}), data));
  EXPECT_TRUE(same_tensor(rejoined(data, at(1), columns, {{"axis", 0}}), transposed.reshaped({6})));
  EXPECT_TRUE(same_tensor(rejoined(data, at(2), columns, {{"axis", 1}}), data));
  EXPECT_TRUE(same_tensor(rejoined(data, list({0, 2, 1}), columns, {{"axis", 1}}), data));
  EXPECT_TRUE(contains(error_of([&] { rejoined(counting({0}), {}, {}, {{"axis", 0}}); }),
                       "the sequence is empty"));
}

TEST(Sequence, HoldsHalvesAndStringsInTheirOwnType) {
  for (const Tensor& data : {from_bits(ElementType::kFloat16, {2}, {0x3C00, 0x4000}),
                             Tensor::of<std::string>({2}, {"a", "b"})}) {
    EXPECT_TRUE(same_tensor(rejoined(data, {}, {}, {{"axis", 0}}), data));
  }
}

TEST(Sequence, TakesAnEmptySplitAsNoneAndASplitOfOneRowAsAList) {
  const Tensor data = counting({2, 3});
  const Attributes drops = {{"keepdims", 0}};
  EXPECT_TRUE(same_tensor(rejoined(data, list({}), drops, {{"axis", 0}}), counting({6})));
  EXPECT_TRUE(same_tensor(rejoined(data, int64s({1, 2}, {2, 0}), drops, {{"axis", 0}}), data));
}

}  // namespace
}  // namespace samebit::testing
