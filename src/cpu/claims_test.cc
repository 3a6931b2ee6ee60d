// Graphs at the edges of what the steps claim, which the generated models seldom or never reach.

#include <algorithm>
#include <array>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Tensor ramp(const Shape& shape) {
  Tensor tensor(ElementType::kFloat32, shape);
  float next = -1;
  for (float& element : tensor.elements<float>()) {
    element = next += 0.13F;
  }
  return tensor;
}

TEST(Claims, LeaveOutOfAttentionWhatNeedsMoreThanTheLatestScores) {
  for (const std::string op_type : {"HardSwish", "com.microsoft.BiasGelu", "BatchNormalization"}) {
    SCOPED_TRACE(op_type);
    Sketch sketch;
    std::vector inputs{
        sketch.node("MatMul", {sketch.input(ramp({1, 3, 4})), sketch.input(ramp({1, 4, 3}))})};
    const std::string parameter = sketch.constant(floats({3}, {0.5F, 1, 2}));
    inputs.resize(op_type == "HardSwish" ? 1 : (op_type == "BatchNormalization" ? 5 : 2),
                  parameter);
    const std::string weights = sketch.node("Softmax", {sketch.node(op_type, inputs)});
    sketch.output(sketch.node("MatMul", {weights, sketch.input(ramp({1, 3, 4}))}));
    run_everywhere(sketch);
  }
}

TEST(Claims, LeaveOutOfAttentionScoresThatAreReadTwice) {
  for (const std::string op_type : {"Sigmoid", "Identity"}) {
    Sketch sketch;
    const std::string scores =
        sketch.node("MatMul", {sketch.input(ramp({1, 3, 4})), sketch.input(ramp({1, 4, 3}))});
    const std::string gated = sketch.node("Mul", {scores, sketch.node(op_type, {scores})});
    sketch.output(
        sketch.node("MatMul", {sketch.node("Softmax", {gated}), sketch.input(ramp({1, 3, 4}))}));
    run_everywhere(sketch);
  }
}

TEST(Claims, DoNotTryEveryPathThroughNodesThatBranchAndMeet) {
  Sketch sketch;
  std::string a =
      sketch.node("MatMul", {sketch.input(ramp({1, 3, 3})), sketch.input(ramp({1, 3, 3}))});
  std::string b = sketch.input(ramp({1, 3, 3}));
  for (int layer = 0; layer < 40; ++layer) {
    a = sketch.node("Add", {a, std::exchange(b, sketch.node("Sub", {a, b}))});
  }
  sketch.output(a);
  run_everywhere(sketch);
}

TEST(Claims, ReadRepeatedHeadsOfAttentionWhereTheyLie) {
  // The heads of keys and of values, the queries, the keys, and whether the copy is wanted too.
  for (const auto& [key_heads, value_heads, queries, length, is_wanted] :
       std::vector<std::array<std::int64_t, 5>>{{2, 2, 1, 200, 0},
                                                {2, 2, 30, 70, 0},
                                                {3, 2, 1, 70, 0},
                                                {6, 6, 2, 5, 0},
                                                {1, 1, 1, 70, 0},
                                                {2, 2, 3, 1, 0},
                                                {2, 2, 1, 70, 1}}) {
    Sketch sketch;
    const auto repeated = [&, keys = length](std::int64_t heads) {
      const std::string expanded = sketch.node(
          "Expand",
          {sketch.input(ramp({2, heads, 1, keys, 8})), sketch.constant(list({6 / heads, 1, 1}))});
      return sketch.node("Reshape", {expanded, sketch.constant(list({2, 6, keys, 8}))});
    };
    const std::string keys = repeated(key_heads);
    sketch.output(is_wanted != 0 ? keys : sketch.node("Shape", {keys}));
    const std::string scaled =
        sketch.node("Mul", {sketch.node("Transpose", {keys}, {{"perm", Ints{0, 1, 3, 2}}}),
                            sketch.constant(floats({}, {0.3F}))});
    const std::string scores =
        sketch.node("Add", {sketch.node("MatMul", {sketch.input(ramp({2, 6, queries, 8})), scaled}),
                            sketch.input(ramp({6, 1, length}))});
    sketch.output(sketch.node("MatMul", {sketch.node("Softmax", {scores}), repeated(value_heads)}));
    run_everywhere(sketch, {1, 2});

    Profile profile;
    session_for(sketch).run(sketch.inputs(), {}, {.profile = &profile});
    const auto copies = std::ranges::count_if(profile, [](const ProfileEntry& entry) {
      return entry.kernel == "copy" && entry.operators != "Shape";
    });
    EXPECT_EQ(copies == 0, key_heads == value_heads && is_wanted == 0);
  }
}

TEST(Claims, PackTheKeysAndValuesOfAttentionAnewInEachRun) {
  Sketch sketch;
  // Results of other nodes lie at the same address in every run.
  const std::string x = sketch.node("Sin", {sketch.input(ramp({1, 200, 16}))});
  const std::string keys = sketch.node("Transpose", {x}, {{"perm", Ints{0, 2, 1}}});
  const std::string weights = sketch.node("Softmax", {sketch.node("MatMul", {x, keys})});
  sketch.output(sketch.node("MatMul", {weights, x}));
  const Session reference = session_for(sketch, {.backend = "reference"});
  for (const int threads : {1, 3}) {
    const Session session = session_for(sketch, {.threads = threads});
    for (const float first : {0.5F, -2.0F}) {
      std::vector<NamedValue> inputs = sketch.inputs();
      Tensor changed = ramp({1, 200, 16});
      changed.elements<float>().front() = first;
      inputs[0].value = changed;
      EXPECT_TRUE(same_tensor(session.run(inputs)[0].tensor(), reference.run(inputs)[0].tensor()));
    }
  }
}

TEST(Claims, NormaliseEmptyRowsWhoseStatisticsAreNamed) {
  Sketch sketch;
  const std::string x = sketch.input(ramp({1, 2, 0}));
  const std::string scale = sketch.constant(ramp({0}));
  sketch.output(sketch.node_with_outputs(2, "LayerNormalization", {x, scale})[0]);
  sketch.output(
      sketch.node_with_outputs(4, "com.microsoft.SkipLayerNormalization", {x, x, scale})[0]);
  for (const Value& output : run_everywhere(sketch)) {
    EXPECT_EQ(output.tensor().shape(), (Shape{1, 2, 0}));
  }
}

TEST(Claims, LeaveAScalarThatOnlyItsExponentGivesAnAxis) {
  Sketch sketch;
  const std::string x = sketch.input(floats({}, {-3}));
  const std::string square = sketch.node("Pow", {x, sketch.constant(floats({1}, {2}))});
  const std::string mean = sketch.node("ReduceMean", {square, sketch.constant(list({-1}))});
  const std::string sum = sketch.node("Add", {mean, sketch.constant(floats({}, {7}))});
  sketch.output(sketch.node("Div", {x, sketch.node("Sqrt", {sum})}));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch)[0].tensor(), floats({1}, {-0.75F})));
}

TEST(Claims, PackLargeWeightsOnSeveralThreads) {
  constexpr std::int64_t kWidth = 768;
  Sketch sketch;
  const std::string x = sketch.input(ramp({1, kWidth}));
  for (std::int64_t extra = 0; extra < 6; ++extra) {
    sketch.output(sketch.node("MatMul", {x, sketch.constant(ramp({kWidth, kWidth + extra}))}));
  }
  run_everywhere(sketch, {3});
}

TEST(Claims, NarrowWeightsOnlyIfTheLastOfThemIsAFloat16Too) {
  for (const float last : {0.5F, 0.1F}) {
    Tensor weights(ElementType::kFloat32, {300, 150});
    int next = 0;
    for (float& weight : weights.elements<float>()) {
      weight = static_cast<float>(++next % 61) / 8;
    }
    weights.elements<float>().back() = last;
    Sketch sketch;
    const std::string b = sketch.constant(weights);
    sketch.output(sketch.node("MatMul", {sketch.input(ramp({7, 300})), b}));
    sketch.output(
        sketch.node("Gemm", {sketch.input(ramp({7, 150})), b}, {{"transB", std::int64_t{1}}}));
    run_everywhere(sketch);
  }
}

TEST(Claims, ExplainABadSequenceLengthAsTheDefinitionDoes) {
  Sketch sketch;
  const std::string weights = sketch.constant(ramp({1, 4, 1}));
  sketch.output(sketch.node("LSTM", {sketch.input(ramp({1, 1, 1})), weights, weights, "",
                                     sketch.input(Tensor::of<std::int32_t>({1}, {2}))}));
  const auto error_on = [&](const char* backend) {
    return error_of([&] { session_for(sketch, {.backend = backend}).run(sketch.inputs()); });
  };
  EXPECT_TRUE(contains(error_on("cpu"), "the LSTM node"));
  EXPECT_EQ(error_on("cpu"), error_on("reference"));
}

}  // namespace
}  // namespace samebit::testing
