#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Tensor integer(std::int64_t value) {
  return int64s({}, {value});
}

Tensor condition(bool value) {
  return Tensor::of<bool>({}, {value});
}

Attributes body_of(const std::vector<ValueInfo>& inputs, std::vector<NodeSpec> nodes,
                   const std::vector<ValueInfo>& outputs) {
  GraphBuilder builder;
  for (const ValueInfo& input : inputs) {
    builder.add_input(input);
  }
  for (NodeSpec& node : nodes) {
    node.opset = Sketch::kDefaultOpset;
    builder.add_node(std::move(node));
  }
  for (const ValueInfo& output : outputs) {
    builder.add_output(output);
  }
  return {{"body", std::move(builder).finish_subgraph()}};
}

/// Doubles its state and asks to go on while the iteration is below 2. It scans the iteration and
/// the state that it was given.
Attributes doubling() {
  const ValueInfo state = {"x", {}, {{{.name = "n"}}}};
  return body_of({{"i"}, {"c"}, state},
                 {{"Constant", {}, {"two"}, {{"value", integer(2)}}},
                  {"Less", {"i", "two"}, {"more"}},
                  {"Add", {"x", "x"}, {"y"}}},
                 {{"more"}, {"y"}, {"i"}, state});
}

TEST(Loop, StopsAtTheCountOrTheConditionAndScansSnapshots) {
  const Tensor x = floats({2}, {1, 3});
  const std::vector<Tensor> none = {x, list({}), floats({0, 2}, {})};
  const std::vector<Tensor> one = {floats({2}, {2, 6}), list({0}), floats({1, 2}, {1, 3})};
  const std::vector<Tensor> three = {floats({2}, {8, 24}), list({0, 1, 2}),
                                     floats({3, 2}, {1, 3, 2, 6, 4, 12})};
  expect_outputs({
      {"Loop", 1, doubling(), {integer(1), condition(true), x}, one},
      {"Loop", 21, doubling(), {list({9}), condition(true), x}, three},
      {"Loop", 21, doubling(), {Tensor(), condition(true), x}, three},
      {"Loop", 21, doubling(), {Tensor(), Tensor(), x}, three},
      {"Loop", 21, doubling(), {integer(9), Tensor(), x}, three},
      {"Loop", 21, doubling(), {integer(1), Tensor(), x}, one},
      {"Loop", 21, doubling(), {integer(0), condition(true), x}, none},
      {"Loop", 21, doubling(), {integer(-1), Tensor(), x}, none},
      {"Loop", 21, doubling(), {integer(5), condition(false), x}, none},
  });
}

TEST(Loop, CarriesValuesOfEveryTypeThatSwapAndGrow) {
  const Attributes body =
      body_of({{"i"}, {"c"}, {"a"}, {"b"}}, {{"Concat", {"a", "b"}, {"ab"}, {{"axis", 0}}}},
              {{"c"}, {"b"}, {"ab"}});
  expect_outputs_for_every_type({
      {"Loop",
       25,
       body,
       {integer(3), Tensor(), floats({1}, {1}), floats({1}, {2})},
       {floats({3}, {2, 1, 2}), floats({5}, {1, 2, 2, 1, 2})}},
  });
}

TEST(Loop, RoundsAHalfStateInEachIteration) {
  // 2048 + 1 ties, and rounds back to 2048.
  const Tensor big = from_bits(ElementType::kFloat16, {}, {0x6800});
  const Tensor one = from_bits(ElementType::kFloat16, {}, {0x3C00});
  const Attributes body = body_of({{"i"}, {"c"}, {"x"}, {"step"}}, {{"Add", {"x", "step"}, {"y"}}},
                                  {{"c"}, {"y"}, {"step"}});
  expect_outputs({{"Loop", 21, body, {integer(4), Tensor(), big, one}, {big, one}}});
}

TEST(Loop, GivesTheIterationTheRankThatTheBodyDeclares) {
  const ValueInfo counter = {"i", {}, {{{.size = 1}}}};
  expect_outputs({
      {"Loop",
       11,
       body_of({counter, {"c"}}, {}, {{"c"}, counter}),
       {integer(2)},
       {int64s({2, 1}, {0, 1})}},
  });
}

TEST(Loop, LetsABodyListItsInitializersAsInputs) {
  GraphBuilder body;
  for (const char* name : {"i", "c", "w"}) {
    body.add_input({name});
  }
  body.add_initializer("w", integer(7));
  body.add_output({"c"});
  body.add_output({"w"});
  expect_outputs(
      {{"Loop", 1, {{"body", std::move(body).finish_subgraph()}}, {integer(2)}, {list({7, 7})}}});
}

TEST(Loop, NestsAndBuildsASequenceFromOuterValues) {
  Sketch sketch;
  const std::string data = sketch.input(list({10, 20, 30}));
  const std::string zero = sketch.constant(integer(0));
  // The inner loop adds up the first i elements.
  const Attributes inner = body_of(
      {{"j"}, {"d"}, {"sum"}},
      {{"Gather", {data, "j"}, {"term"}}, {"Add", {"sum", "term"}, {"next"}}}, {{"d"}, {"next"}});
  const Attributes outer = body_of({{"i"}, {"c"}, {"items"}},
                                   {{"Loop", {"i", "", zero}, {"total"}, inner},
                                    {"SequenceInsert", {"items", "total"}, {"longer"}}},
                                   {{"c"}, {"longer"}});
  const std::string empty = sketch.node("SequenceEmpty", {}, {{"dtype", 7}});
  const std::string sums = sketch.node("Loop", {sketch.input(integer(4)), "", empty}, outer);
  sketch.output(sketch.node("ConcatFromSequence", {sums}, {{"axis", 0}, {"new_axis", 1}}));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch).at(0).tensor(), list({0, 10, 30, 60})));
}

TEST(Loop, CarriesAnOptionalThatTheBodyFills) {
  const auto sketch_for = [](std::int64_t count) {
    Sketch sketch;
    const Attributes body =
        body_of({{"i"}, {"c"}, {"maybe"}}, {{"OptionalHasElement", {"maybe"}, {"has"}}},
                {{"c"}, {"i"}, {"has"}});
    const std::string nothing =
        sketch.node("Optional", {}, {{"type", Type::tensor(ElementType::kInt64)}});
    sketch.output(
        sketch.node_with_outputs(2, "Loop", {sketch.input(integer(count)), "", nothing}, body)[1]);
    return sketch;
  };
  EXPECT_TRUE(same_tensor(run_everywhere(sketch_for(2)).at(0).tensor(),
                          Tensor::of<bool>({2}, {false, true})));
  EXPECT_TRUE(contains(error_of([&] { run_everywhere(sketch_for(0)); }),
                       "no iteration ran, so output 0 is nothing, but must be int64"));
}

TEST(Loop, RefusesBodiesThatDoNotFitAndNamesTheIterationThatFails) {
  const Tensor x = counting({2});
  const std::vector<Tensor> inputs = {integer(3), Tensor(), x};
  const std::vector<ValueInfo> names = {{"i"}, {"c"}, {"x"}};
  expect_errors({
      {"Loop", 21, doubling(), {integer(1)}, "'body' has 3 inputs, but is given 2"},
      {"Loop", 21, doubling(), inputs, "'body' has 4 outputs, but must have 2"},
      {"Loop", 21, doubling(), {list({1, 2}), Tensor(), x}, "'M' must have one element", 3},
      {"Loop", 21, body_of(names, {}, {{"i"}, {"x"}}), inputs,
       "output 0 of 'body' is int64, but becomes input 1, which is bool"},
      {"Loop", 21, body_of(names, {}, {{"c"}, {"i"}}), inputs,
       "output 1 of 'body' is int64, but becomes input 2, which is float32"},
      {"Loop", 21, body_of(names, {{"Gather", {"x", "i"}, {"y"}}}, {{"c"}, {"x"}, {"y"}}), inputs,
       "in iteration 2: the Gather node that makes 'y': index 2", 2},
      {"Loop", 21,
       body_of(names, {{"Concat", {"x", "x"}, {"y"}, {{"axis", 0}}}}, {{"c"}, {"y"}, {"y"}}),
       inputs, "output 2 of 'body': iteration 0 has the shape [4] and iteration 1 has [8]", 2},
  });
}

Sketch mapping(const Tensor& first, const Tensor& second) {
  Sketch sketch;
  const std::vector<std::string> inputs = {sketch.node("SplitToSequence", {sketch.input(first)}),
                                           sketch.input(floats({}, {100})),
                                           sketch.node("SplitToSequence", {sketch.input(second)})};
  const Attributes body =
      body_of({{"a"}, {"b"}, {"c"}}, {{"Sum", {"a", "b", "c"}, {"y"}}}, {{"y"}});
  const std::string sums = sketch.node("SequenceMap", inputs, body);
  const std::string padded =
      sketch.node("SequenceInsert", {sums, sketch.constant(floats({1}, {0}))});
  sketch.output(sketch.node("ConcatFromSequence", {padded}, {{"axis", 0}}));
  return sketch;
}

TEST(SequenceMap, PairsItemsAndGivesTensorsToEachIteration) {
  const auto run = [](const Tensor& first, const Tensor& second) {
    return run_everywhere(mapping(first, second)).at(0).tensor();
  };
  EXPECT_TRUE(same_tensor(run(counting({2}), floats({2}, {10, 20})), floats({3}, {111, 122, 0})));
  EXPECT_TRUE(same_tensor(run(counting({0}), counting({0})), floats({1}, {0})));
  EXPECT_TRUE(contains(error_of([&] { run(counting({2}), counting({3})); }),
                       "input 2 has 3 items, but input 0 has 2"));
  expect_errors(
      {{"SequenceMap", 17, doubling(), {counting({2})}, "is float32, but must be a sequence"}});
}

}  // namespace
}  // namespace samebit::testing
