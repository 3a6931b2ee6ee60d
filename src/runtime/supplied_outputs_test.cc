// Session::run_into, and the updates in place that it allows.

#include "base/limits.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// Adds 7 to row 1 of a cache of three rows.
std::string write_row(Sketch& sketch, const std::string& cache) {
  return sketch.node(
      "ScatterND", {cache, sketch.constant(int64s({1, 1}, {1})), sketch.constant(floats({1}, {7}))},
      {{"reduction", "add"}});
}

class SuppliedOutputs : public ::testing::TestWithParam<const char*> {
 protected:
  void run_into(const std::vector<NamedValue>& outputs) {
    for (const NamedValue& output : outputs) {
      sketch.output(output.name);
    }
    session_for(sketch, {.backend = GetParam()}).run_into(sketch.inputs(), outputs);
  }

  Sketch sketch;
  Tensor memory = floats({3}, {1, 2, 3});
  Tensor other = floats({3}, {0, 0, 0});
  const std::string input = sketch.input(memory);
};

TEST_P(SuppliedOutputs, MayBeTheInputThatTheyUpdate) {
  run_into({{write_row(sketch, write_row(sketch, input)), memory}});
  EXPECT_TRUE(same_tensor(memory, floats({3}, {1, 16, 3})));
}

TEST_P(SuppliedOutputs, LeaveAnInputAloneUntilItsLastReaderHasRun) {
  const std::string updated = write_row(sketch, input);
  run_into({{updated, memory}, {sketch.node("Sub", {updated, input}), other}});
  EXPECT_TRUE(same_tensor(memory, floats({3}, {1, 9, 3})));
  EXPECT_TRUE(same_tensor(other, floats({3}, {0, 7, 0})));
}

TEST_P(SuppliedOutputs, LeaveAnInputAloneThatLivesOnInASequence) {
  const std::string sequence = sketch.node("SequenceConstruct", {input});
  const std::string updated = write_row(sketch, input);
  run_into({{updated, memory},
            {sketch.node("SequenceAt", {sequence, sketch.constant(int64s({}, {0}))}), other}});
  EXPECT_TRUE(same_tensor(memory, floats({3}, {1, 9, 3})));
  EXPECT_TRUE(same_tensor(other, floats({3}, {1, 2, 3})));
}

TEST_P(SuppliedOutputs, MayOverlapAnInputOfAnOperatorThatCannotWorkInPlace) {
  run_into({{sketch.node("Gather", {input, sketch.constant(list({2, 1, 0}))}), memory}});
  EXPECT_TRUE(same_tensor(memory, floats({3}, {3, 2, 1})));
}

TEST_P(SuppliedOutputs, MaySwapTwoInputs) {
  const std::string second = sketch.input(other);
  run_into(
      {{sketch.node("Identity", {input}), other}, {sketch.node("Identity", {second}), memory}});
  EXPECT_TRUE(same_tensor(memory, floats({3}, {0, 0, 0})));
  EXPECT_TRUE(same_tensor(other, floats({3}, {1, 2, 3})));
}

TEST_P(SuppliedOutputs, GetTheOneNan) {
  run_into({{sketch.node("Sqrt", {sketch.node("Neg", {input})}), other}});
  EXPECT_TRUE(same_tensor(
      other, from_bits(ElementType::kFloat32, {3}, {0x7FC00000, 0x7FC00000, 0x7FC00000})));
}

TEST_P(SuppliedOutputs, MayBeOnlySomeOfTheOutputs) {
  const std::string updated = write_row(sketch, input);
  sketch.output(updated);
  const std::vector<Value> results =
      session_for(sketch, {.backend = GetParam()})
          .run_into(sketch.inputs(), {{updated, memory}, {input, {}}});
  EXPECT_EQ(results[0].tensor().data(), memory.data());
  EXPECT_TRUE(same_tensor(memory, floats({3}, {1, 9, 3})));
  EXPECT_TRUE(same_tensor(results[1].tensor(), floats({3}, {1, 2, 3})));
}

TEST_P(SuppliedOutputs, MustFit) {
  const std::string y = sketch.node("Neg", {input});
  sketch.output(y);
  const Session session = session_for(sketch, {.backend = GetParam()});
  const auto error_for = [&](const std::vector<NamedValue>& outputs) {
    return error_of([&] { session.run_into(sketch.inputs(), outputs); });
  };
  EXPECT_TRUE(contains(error_for({{y, floats({2}, {0, 0})}}),
                       "is float32[3], and cannot be written into float32[2]"));
  EXPECT_TRUE(contains(error_for({{y, list({0, 0, 0})}}), "is of type float32"));
  EXPECT_TRUE(contains(error_for({{y, other}, {input, other}}), "overlaps that for another"));
  EXPECT_TRUE(contains(error_for({{"missing", other}}), "has no tensor 'missing'"));
}

INSTANTIATE_TEST_SUITE_P(Each, SuppliedOutputs, ::testing::Values("cpu", "reference"));

TEST(SuppliedOutput, DoesNotHideWhereAWrongSizeCameFrom) {
  Sketch sketch;
  const std::string x = sketch.input(floats({3}, {1, 2, 3}));
  const std::string negated = sketch.node("Neg", {x});
  const std::string sum =
      sketch.node("Add", {sketch.node("NonZero", {negated}), sketch.constant(list({1, 2}))});
  sketch.output(negated);
  sketch.output(sum);
  const Session session = session_for(sketch);
  const std::string usual = error_of([&] { session.run(sketch.inputs()); });
  EXPECT_TRUE(contains(usual, "NonZero"));
  EXPECT_EQ(usual, error_of([&] {
              session.run_into(sketch.inputs(), {{negated, floats({3}, {0, 0, 0})}, {sum, {}}});
            }));
}

TEST(UpdateInPlace, NeedsNoSecondCache) {
  Tensor cache(ElementType::kFloat32, {1, 1 << 20, 1});
  std::ranges::fill(cache.elements<float>(), 0);
  Sketch sketch(24);
  const std::string present = sketch.node(
      "TensorScatter",
      {sketch.input(cache), sketch.input(floats({1, 1, 1}, {5})), sketch.input(list({2}))});
  sketch.output(present);
  const Session session = session_for(sketch);

  const std::uint64_t usual = limit(Limit::kMemory);
  set_limit("memory", cache.byte_size() * 3 / 2);
  const std::string in_place =
      error_of([&] { session.run_into(sketch.inputs(), {{present, cache}}); });
  const std::string copying = error_of([&] { session.run(sketch.inputs()); });
  set_limit("memory", usual);

  EXPECT_EQ(in_place, "");
  EXPECT_TRUE(contains(copying, "cannot allocate"));
  EXPECT_EQ(cache.elements<float>()[2], 5);
}

}  // namespace
}  // namespace samebit::testing
