// What the planner and the executor do with shapes, views and constants, as seen from a session.

#include <atomic>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

std::vector<std::string> kernels_of(const Sketch& sketch) {
  Profile profile;
  session_for(sketch).run(sketch.inputs(), {}, {.profile = &profile});
  std::vector<std::string> kernels;
  for (const ProfileEntry& entry : profile) {
    kernels.push_back(entry.kernel + ": " + entry.operators);
  }
  return kernels;
}

Tensor counting(const Shape& shape) {
  Tensor tensor(ElementType::kFloat32, shape);
  float next = 0;
  for (float& element : tensor.elements<float>()) {
    element = next++;
  }
  return tensor;
}

TEST(Executor, RunsNothingForConstantsShapeArithmeticAndViews) {
  Sketch sketch;
  const std::string x = sketch.input(counting({2, 3, 4}));
  const std::string batch =
      sketch.node("Gather", {sketch.node("Shape", {x}), sketch.constant(list({0}))});
  const std::string flat = sketch.node(
      "Reshape", {x, sketch.node("Concat", {batch, sketch.constant(list({-1}))}, {{"axis", 0}})});
  const std::string weights =
      sketch.node("Transpose", {sketch.node("Sqrt", {sketch.constant(counting({5, 12}))})});
  const std::string sum =
      sketch.node("Add", {sketch.node("MatMul", {flat, weights}), sketch.constant(counting({5}))});
  sketch.output(sketch.node("Flatten", {sketch.node("Relu", {sum})}));
  run_everywhere(sketch);
  EXPECT_EQ(kernels_of(sketch), std::vector<std::string>{"gemm: MatMul+Add+Relu"});
}

TEST(Executor, CopiesNothingForACastThatChangesNothing) {
  const Attributes to_float{{"to", 1}};
  Sketch halves;
  const std::string x = halves.input(from_bits(ElementType::kFloat16, {2}, {0x3C00, 0xC000}));
  halves.output(halves.node("Cast", {x}, to_float));
  EXPECT_TRUE(same_tensor(run_everywhere(halves)[0].tensor(), floats({2}, {1, -2})));
  EXPECT_EQ(kernels_of(halves).size(), 1);

  Sketch strided;
  const std::string turned = strided.node("Transpose", {strided.input(counting({2, 3}))});
  strided.output(strided.node("Cast", {turned}, to_float));
  EXPECT_TRUE(same_tensor(run_everywhere(strided)[0].tensor(), floats({3, 2}, {0, 3, 1, 4, 2, 5})));
  EXPECT_EQ(kernels_of(strided).size(), 1);
}

TEST(Executor, PassesOnAConstantOptional) {
  Sketch sketch;
  const std::string optional = sketch.node("Optional", {sketch.constant(counting({2}))});
  sketch.output(sketch.node("OptionalGetElement", {sketch.node("Identity", {optional})}));
  EXPECT_EQ(fingerprint(run_everywhere(sketch)), fingerprint(std::vector<Value>{counting({2})}));
}

TEST(Executor, KeepsImagesChannelsLastBetweenConvolutions) {
  Sketch sketch;
  const std::string first = sketch.node(
      "Conv", {sketch.input(counting({1, 2, 5, 5})), sketch.constant(counting({3, 2, 2, 2}))});
  const std::string second =
      sketch.node("Conv", {sketch.node("Tanh", {first}), sketch.constant(counting({3, 3, 1, 1}))});
  sketch.output(sketch.node("Add", {second, first}));
  run_everywhere(sketch);
  const std::vector<std::string> expected = {"copy: Conv", "conv: Conv", "elementwise: Tanh",
                                             "pointwise conv: Conv+Add", "copy: Add"};
  EXPECT_EQ(kernels_of(sketch), expected);
}

TEST(Executor, FollowsAShapeThatIsGivenAsAnInput) {
  Sketch sketch;
  const std::string x = sketch.input(counting({6}));
  const std::string shape = sketch.input(list({2, 3}));
  sketch.output(sketch.node("Reshape", {x, shape}));
  const Session session = session_for(sketch);
  for (const Shape& wanted : {Shape{2, 3}, Shape{3, 2}, Shape{2, 3}}) {
    const std::vector<Value> outputs =
        session.run({{x, counting({6})}, {shape, list({wanted[0], wanted[1]})}});
    EXPECT_TRUE(same_tensor(outputs[0].tensor(), counting(wanted)));
  }
}

TEST(Executor, FollowsAShapeThatIsComputedFromData) {
  Sketch sketch;
  const std::string mask = sketch.input(list({1, 1, 0, 0}));
  const std::string negated = sketch.node("Neg", {sketch.constant(counting({4}))});
  const std::string length = sketch.node("ReduceSum", {mask});
  sketch.output(
      sketch.node("Abs", {sketch.node("Slice", {negated, sketch.constant(list({0})), length})}));
  const Session session = session_for(sketch);
  EXPECT_TRUE(same_tensor(session.run({{mask, list({1, 1, 0, 0})}})[0].tensor(), counting({2})));
  EXPECT_TRUE(same_tensor(session.run({{mask, list({1, 1, 1, 0})}})[0].tensor(), counting({3})));
}

TEST(Executor, StaysRightThroughMoreShapesThanItRemembers) {
  Sketch sketch;
  const std::string x = sketch.input(counting({1}));
  sketch.output(sketch.node("ReduceSum", {sketch.node("Add", {x, x})}));
  const Session session = session_for(sketch);
  for (std::int64_t turn = 0; turn < 200; ++turn) {
    const std::int64_t length = turn * 7 % 40;
    EXPECT_TRUE(same_tensor(session.run({{x, counting({length})}})[0].tensor(),
                            floats({1}, {static_cast<float>(length * (length - 1))})));
  }
}

TEST(Executor, LeavesAFaultInABranchUnreportedUntilItIsTaken) {
  Sketch broken(Sketch::kDefaultOpset, "broken");
  broken.output(
      broken.node("Reshape", {broken.constant(counting({3})), broken.constant(list({2}))}));
  Sketch sound(Sketch::kDefaultOpset, "sound");
  sound.output(sound.constant(counting({2})));
  Sketch sketch;
  const std::string condition = sketch.input(Tensor::of<bool>({}, {false}));
  sketch.output(sketch.node(
      "If", {condition}, {{"then_branch", broken.subgraph()}, {"else_branch", sound.subgraph()}}));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch)[0].tensor(), counting({2})));
  EXPECT_TRUE(contains(
      error_of([&] { session_for(sketch).run({{condition, Tensor::of<bool>({}, {true})}}); }),
      "the Reshape node that makes 'broken"));
}

TEST(Executor, PacksWeightsThatABranchCaptures) {
  Sketch sketch;
  const std::string x = sketch.input(counting({2, 3}));
  const std::string weights = sketch.node("Sqrt", {sketch.constant(counting({3, 4}))});
  Sketch branch(Sketch::kDefaultOpset, "inner");
  branch.output(branch.node("MatMul", {x, weights}));
  sketch.output(
      sketch.node("If", {sketch.input(Tensor::of<bool>({}, {true}))},
                  {{"then_branch", branch.subgraph()}, {"else_branch", branch.subgraph()}}));
  run_everywhere(sketch);
  EXPECT_EQ(kernels_of(sketch), std::vector<std::string>{"gemm: MatMul"});
}

TEST(Executor, PacksASharedWeightAsEachOfItsReadersNeedsIt) {
  Sketch sketch;
  const std::string x = sketch.input(counting({2, 3}));
  const std::string weights = sketch.constant(counting({3, 3}));
  sketch.output(sketch.node("MatMul", {x, weights}));
  sketch.output(sketch.node("Gemm", {x, weights}, {{"transB", 1}}));
  sketch.output(sketch.node(
      "Add", {sketch.node("MatMul", {sketch.input(counting({3, 3})), weights}), weights}));
  const std::string bytes = sketch.input(Tensor::of<std::uint8_t>({1, 1}, {3}));
  const std::string byte_weights = sketch.constant(Tensor::of<std::int8_t>({1, 1}, {5}));
  sketch.output(sketch.node("MatMulInteger", {bytes, byte_weights}));
  sketch.output(sketch.node("MatMulInteger", {bytes, byte_weights, "",
                                              sketch.constant(Tensor::of<std::int8_t>({}, {1}))}));
  EXPECT_TRUE(
      same_tensor(run_everywhere(sketch).back().tensor(), Tensor::of<std::int32_t>({1, 1}, {12})));
}

TEST(Executor, NamesTheLargestTensorWhenMemoryRunsOut) {
  Sketch sketch;
  const std::string huge = sketch.node(
      "Expand", {sketch.input(counting({1})), sketch.constant(list({std::int64_t{1} << 40}))});
  sketch.output(sketch.node("ReduceSum", {sketch.node("Neg", {huge})}));
  EXPECT_TRUE(contains(error_of([&] { session_for(sketch).run(sketch.inputs()); }),
                       "of shape [1099511627776], from the Neg node"));
}

TEST(Executor, StopsWhenCancelledAndWorksAfterwards) {
  Sketch sketch;
  sketch.output(sketch.node("Abs", {sketch.input(counting({3}))}));
  for (const char* backend : {"reference", "cpu"}) {
    const Session session = session_for(sketch, {.backend = backend});
    std::atomic<bool> cancel = true;
    EXPECT_EQ(error_of([&] { session.run(sketch.inputs(), {}, {.cancel = &cancel}); }),
              "the run was cancelled");
    cancel = false;
    EXPECT_TRUE(same_tensor(session.run(sketch.inputs(), {}, {.cancel = &cancel})[0].tensor(),
                            counting({3})));
  }
}

}  // namespace
}  // namespace samebit::testing
