#include "fuse/pattern.h"

#include "fuse/backend.h"
#include "ops/standard_operators.h"
#include "plan/plan.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using namespace patterns;

Plan compile_with(const LoweredGraph& graph, Fusion fusion) {
  SharedConstants constants;
  ThreadTeam threads(1);
  return compile(graph, constants, graph.inputs, graph.outputs,
                 *make_backend({{.rounds = {{std::move(fusion)}}}}), threads);
}

/// The operators of the first match, in graph order.
std::string matched(const Sketch& sketch, const Pattern& pattern) {
  const LoweredGraph graph = lower(sketch.model().graph, ops::standard_operators());
  std::vector<std::string> operators;
  compile_with(graph, [&](Claimer& claimer, NodeId first) -> std::optional<Claim> {
    if (const std::optional<Match> found =
            operators.empty() ? match(claimer, first, pattern) : std::nullopt) {
      for (const NodeId id : found->nodes) {
        operators.push_back(claimer.node(id).op_type);
      }
    }
    return std::nullopt;
  });
  return join(operators, " ");
}

class Patterns : public ::testing::Test {
 protected:
  std::string input() { return sketch.input(floats({1}, {1})); }
  std::string node(const std::string& op_type, std::vector<std::string> inputs) {
    return sketch.node(op_type, std::move(inputs));
  }

  Sketch sketch;
  const Pattern x = any_value();
};

TEST_F(Patterns, StandForOneValueWhereverTheyAreUsed) {
  sketch.output(node("Mul", {input(), node("Sigmoid", {input()})}));
  EXPECT_EQ(matched(sketch, x * op("Sigmoid", {x})), "");
  EXPECT_EQ(matched(sketch, any_value() * op("Sigmoid", {x})), "Sigmoid Mul");
}

TEST_F(Patterns, SwapOnlyTheOperandsOfSumsAndProducts) {
  const std::string a = input();
  sketch.output(node("Div", {a, node("Add", {a, node("Sqrt", {a})})}));
  EXPECT_EQ(matched(sketch, x / (sqrt(x) + x)), "Sqrt Add Div");
  EXPECT_EQ(matched(sketch, (sqrt(x) + x) / x), "");
}

TEST_F(Patterns, FitAnyOperatorThatIsTheSamePrimitive) {
  sketch.output(node("Sum", {node("Pow", {input(), sketch.constant(floats({}, {2}))}),
                             sketch.constant(floats({}, {3}))}));
  EXPECT_EQ(matched(sketch, x * x + scalar(3)), "Pow Sum");
  EXPECT_EQ(matched(sketch, x * x + scalar(4)), "");
}

TEST_F(Patterns, HideNoValueThatIsReadOutsideTheMatch) {
  const std::string second = node("Neg", {node("Neg", {input()})});
  sketch.output(second);
  sketch.output(node("Abs", {node("Neg", {second})}));
  const Pattern negated =
      repeated(op("Neg", {x}), [](const Pattern& so_far) { return op("Neg", {so_far}); });
  EXPECT_EQ(matched(sketch, negated), "Neg Neg");
  EXPECT_EQ(matched(sketch, op("Abs", {negated})), "Neg Abs");
}

TEST_F(Patterns, TakeNoValueThatTheyComputeForAnInput) {
  const std::string root = node("Sqrt", {input()});
  sketch.output(node("Add", {root, root}));
  EXPECT_EQ(matched(sketch, (sqrt(x) + any_value()) | sqrt(x)), "Sqrt");
}

TEST_F(Patterns, FollowASideBranchBackwards) {
  sketch.output(node("Sub", {node("Exp", {input()}), node("Neg", {node("Log", {input()})})}));
  EXPECT_EQ(matched(sketch, op("Exp", {x}) - op("Neg", {op("Log", {any_value()})})),
            "Exp Log Neg Sub");
}

class IdleStep final : public Step {
  void bind(Binder& /*binder*/) const override {}
};

TEST(Claim, LetsGoOfAWeightThatAnyOfItsNodesHasPacked) {
  Sketch sketch;
  sketch.output(sketch.node("MatMul", {sketch.node("Neg", {sketch.input(floats({1}, {1}))}),
                                       sketch.constant(floats({1}, {2}))}));
  const LoweredGraph graph = lower(sketch.model().graph, ops::standard_operators());
  const ValueId weight = graph.nodes[1].inputs[1];
  for (const bool packs : {false, true}) {
    const Plan plan = compile_with(graph, [&](Claimer&, NodeId) {
      return Claim{{0, 1}, std::make_unique<IdleStep>(), std::vector(packs ? 1 : 0, weight)};
    });
    EXPECT_EQ(plan.constants[weight].tensor().data() == nullptr, packs);
  }
}

}  // namespace
}  // namespace samebit::testing
