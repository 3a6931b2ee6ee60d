#include "graph/builder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include "testing/operator_tester.h"

namespace samebit {
namespace {

using Names = std::vector<std::string>;

NodeSpec node(const Names& inputs, const std::string& output, Attributes attributes = {}) {
  return {"Op", inputs, {output}, std::move(attributes), 21, "make_" + output};
}

GraphBuilder builder_of(const std::vector<NodeSpec>& nodes) {
  GraphBuilder builder;
  for (const NodeSpec& spec : nodes) {
    builder.add_node(spec);
  }
  return builder;
}

/// Each node's output, in the graph's order. Also checks that each value knows its producer.
Names order_of(const Graph& graph) {
  std::vector<ValueId> outputs;
  for (const Node& each : graph.nodes) {
    EXPECT_EQ(graph.values[each.output(0)].producer, std::ssize(outputs));
    outputs.push_back(each.output(0));
  }
  return graph.names_of(outputs);
}

std::string fault_of(const std::function<void(GraphBuilder&)>& fill) {
  return testing::error_of([&] {
    GraphBuilder builder;
    fill(builder);
    std::move(builder).finish();
  });
}

std::string fault_of(const std::vector<NodeSpec>& nodes) {
  return testing::error_of([&] { builder_of(nodes).finish(); });
}

TEST(GraphBuilder, KeepsTheOrderOfSortedNodes) {
  const Graph graph =
      builder_of({node({}, "a"), node({"a"}, "b"), node({}, "c"), node({"a", "c"}, "d")}).finish();
  EXPECT_EQ(order_of(graph), (Names{"a", "b", "c", "d"}));
}

TEST(GraphBuilder, SortsNodesThatComeBeforeTheirInputs) {
  const Graph graph =
      builder_of({node({"b", "", "b"}, "c"), node({"a"}, "b"), node({}, "a")}).finish();
  EXPECT_EQ(order_of(graph), (Names{"a", "b", "c"}));
  EXPECT_EQ(graph.names_of(graph.nodes[2].inputs), (Names{"b", "", "b"}));
}

TEST(GraphBuilder, RefusesCycles) {
  EXPECT_EQ(fault_of({node({}, "a"), node({"a", "c"}, "b"), node({"b"}, "c")}),
            "the graph has a cycle, on which node 'make_b' (Op) depends");
  EXPECT_TRUE(testing::contains(fault_of({node({"a"}, "a")}), "has a cycle"));
  const Subgraph reads_a = builder_of({node({"a"}, "inner")}).finish_subgraph();
  EXPECT_TRUE(testing::contains(fault_of({node({}, "a", {{"body", reads_a}})}), "has a cycle"));
}

TEST(GraphBuilder, NamesWhoNeedsAnUndefinedValue) {
  EXPECT_EQ(fault_of({node({"x"}, "a")}),
            "node 'make_a' (Op) needs 'x', which no input, initializer or node defines");
  EXPECT_EQ(fault_of([](GraphBuilder& builder) { builder.add_output({"y"}); }),
            "a graph output needs 'y', which no input, initializer or node defines");
  EXPECT_TRUE(testing::contains(fault_of([](GraphBuilder& builder) { builder.add_input({""}); }),
                                "has no name"));
}

TEST(GraphBuilder, RefusesASecondDefinitionUnlessItIsAnInputsDefault) {
  const std::vector<std::pair<std::string, std::function<void(GraphBuilder&)>>> definitions = {
      {"a graph input", [](GraphBuilder& builder) { builder.add_input({"x"}); }},
      {"an initializer",
       [](GraphBuilder& builder) { builder.add_initializer("x", testing::list({1})); }},
      {"from node 'make_x' (Op)", [](GraphBuilder& builder) { builder.add_node(node({}, "x")); }},
  };
  for (std::size_t first = 0; first < definitions.size(); ++first) {
    for (std::size_t second = 0; second < definitions.size(); ++second) {
      const std::string fault = fault_of([&](GraphBuilder& builder) {
        definitions[first].second(builder);
        definitions[second].second(builder);
      });
      const bool is_default = first + second == 1;
      const bool is_listed_twice = first == 1 && second == 1;
      EXPECT_EQ(fault,
                is_default || is_listed_twice
                    ? ""
                    : "'x' is defined twice; its first definition is " + definitions[first].first);
    }
  }
}

TEST(GraphBuilder, PrefersAConstantNodeToInitializersAndMakesItAnInputsDefault) {
  using Definition = std::function<void(GraphBuilder&)>;
  const std::array<Definition, 3> definitions = {
      [](GraphBuilder& builder) { builder.add_input({"x"}); },
      [](GraphBuilder& builder) { builder.add_initializer("x", testing::list({1})); },
      [](GraphBuilder& builder) {
        builder.add_node({"Constant", {}, {"x"}, {{"value_ints", Ints{2}}}, 21});
      }};
  std::array order = {0, 1, 2};
  do {
    GraphBuilder builder;
    for (const int index : order) {
      definitions[index](builder);
    }
    builder.add_node(node({"x"}, "y"));
    const Graph graph = std::move(builder).finish();
    EXPECT_EQ(order_of(graph), Names{"y"});
    EXPECT_TRUE(testing::same_tensor(graph.values[graph.inputs.at(0)].constant.value(),
                                     testing::list({2})));
  } while (std::ranges::next_permutation(order).found);
}

TEST(GraphBuilder, PassesCapturesThroughTwoLevels) {
  const Subgraph inner = builder_of({node({"far", "near"}, "sum")}).finish_subgraph();
  const Subgraph middle =
      builder_of({node({}, "result", {{"body", inner}}), node({}, "near")}).finish_subgraph();
  const Graph outer =
      builder_of({node({}, "output", {{"body", middle}}), node({}, "far")}).finish();

  EXPECT_EQ(inner->names_of(inner->captures), (Names{"far", "near"}));
  EXPECT_EQ(middle->names_of(middle->captures), Names{"far"});
  EXPECT_EQ(order_of(*middle), (Names{"near", "result"}));
  EXPECT_EQ(order_of(outer), (Names{"far", "output"}));
  EXPECT_EQ(outer.names_of(outer.nodes[1].captures), Names{"far"});
  EXPECT_TRUE(testing::contains(fault_of({node({}, "output", {{"body", middle}})}), "needs 'far'"));
}

TEST(GraphBuilder, CapturesAnOutputThatASubgraphOnlyPassesOn) {
  GraphBuilder builder;
  builder.add_output({"outer"});
  const Subgraph body = std::move(builder).finish_subgraph();
  EXPECT_EQ(body->names_of(body->captures), Names{"outer"});
}

}  // namespace
}  // namespace samebit
