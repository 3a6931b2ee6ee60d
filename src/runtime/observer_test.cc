#include "runtime/observer.h"

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Observer, SeesAndReplacesTheNodesInsideALoop) {
  Sketch body(Sketch::kDefaultOpset, "body");
  body.input(int64s({}, {0}));
  body.output(body.node("Identity", {body.input(bools({}, {true}))}));
  const std::string state = body.input(floats({}, {0}));
  body.output(body.node("Add", {state, state}));
  Sketch sketch;
  sketch.output(sketch.node("Loop",
                            {sketch.input(int64s({}, {3})), "", sketch.input(floats({}, {1}))},
                            {{"body", body.subgraph()}}));
  const Model model = sketch.model();
  const auto graph = make_observed_graph(model.graph, {});

  std::vector<float> seen;
  const auto square_the_sums = [&](const Node& node, const ValueList& operands) {
    ValueList results = graph->compute(node, operands).value();
    if (node.op_type == "Add") {
      seen.push_back(results[0].tensor().elements<float>()[0]);
      results[0] = floats({}, {seen.back() * seen.back()});
    }
    return results;
  };
  const ValueList results = graph->observe(
      model.graph.nodes[0], {int64s({}, {3}), Value(), floats({}, {1})}, square_the_sums);
  EXPECT_EQ(seen, (std::vector<float>{2, 8, 128}));
  EXPECT_TRUE(same_tensor(results.at(0).tensor(), floats({}, {16384})));
}

TEST(Observer, CannotMakeALoopStackValuesOfTwoTypes) {
  Sketch body(Sketch::kDefaultOpset, "body");
  body.input(int64s({}, {0}));
  body.output(body.input(bools({}, {true})));
  const std::string state = body.input(floats({}, {0}));
  body.output(body.node("Neg", {state}));
  body.output(state);
  Sketch sketch;
  const std::vector<std::string> inputs = {sketch.input(int64s({}, {2})), "",
                                           sketch.input(floats({}, {1}))};
  sketch.output(sketch.node_with_outputs(2, "Loop", inputs, {{"body", body.subgraph()}})[1]);
  const Model model = sketch.model();
  const auto graph = make_observed_graph(model.graph, {});
  const auto widen = [](const Node&, const ValueList&) { return ValueList{doubles({}, {1})}; };
  const ValueList operands = {int64s({}, {2}), Value(), floats({}, {1})};
  EXPECT_TRUE(contains(error_of([&] { graph->observe(model.graph.nodes[0], operands, widen); }),
                       "cannot be stacked"));
}

TEST(Observer, ComputesANodeWithTheWeightsThatItIsGiven) {
  Sketch sketch;
  const Tensor x = floats({1, 2}, {1, 2});
  sketch.output(sketch.node("MatMul", {sketch.input(x), sketch.constant(floats({2, 1}, {3, 4}))}));
  const Model model = sketch.model();
  const Node& node = model.graph.nodes[0];
  const auto graph = make_observed_graph(model.graph, {});
  for (const float weight : {3.0F, 10.0F, 3.0F}) {
    EXPECT_TRUE(
        same_tensor(graph->compute(node, {x, floats({2, 1}, {weight, 4})}).value()[0].tensor(),
                    floats({1, 1}, {weight + 8})));
  }
  EXPECT_FALSE(graph->compute(node, {doubles({1, 2}, {1, 2}), floats({2, 1}, {3, 4})}));
}

}  // namespace
}  // namespace samebit::testing
