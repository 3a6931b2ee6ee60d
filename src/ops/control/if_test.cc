#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Tensor choice(bool value) {
  return Tensor::of<bool>({}, {value});
}

Subgraph giving(const std::vector<Tensor>& outputs) {
  Sketch branch(Sketch::kDefaultOpset, "constant");
  for (const Tensor& output : outputs) {
    branch.output(branch.node("Constant", {}, {{"value", output}}));
  }
  return branch.subgraph();
}

Attributes branches(Subgraph then_branch, Subgraph else_branch) {
  return {{"then_branch", std::move(then_branch)}, {"else_branch", std::move(else_branch)}};
}

TEST(If, GivesTheOutputsOfOneBranchWhateverTheirShapes) {
  const Tensor half = from_bits(ElementType::kFloat16, {1}, {0x3C00});
  const Tensor no_halves = from_bits(ElementType::kFloat16, {0}, {});
  const std::vector<Tensor> first = {counting({2}), list({1}), half};
  const std::vector<Tensor> second = {counting({3, 1}), list({}), no_halves};
  const Attributes attributes = branches(giving(first), giving(second));
  expect_outputs({
      {"If", 1, attributes, {choice(true)}, first},
      {"If", 21, attributes, {choice(false)}, second},
      {"If", 21, attributes, {Tensor::of<bool>({1, 1}, {true})}, first},
  });
}

TEST(If, ReadsOuterValuesThroughTwoLevelsAndRunsOnlyTheChosenBranch) {
  Sketch sketch;
  const std::string chosen = sketch.input(choice(true));
  const std::string data = sketch.input(counting({3}));
  const auto gathering = [&](std::int64_t index) {
    Sketch branch(Sketch::kDefaultOpset, "inner");
    branch.output(branch.node("Gather", {data, sketch.constant(list({index}))}));
    return branch.subgraph();
  };
  Sketch middle(Sketch::kDefaultOpset, "middle");
  middle.output(middle.node("If", {chosen}, branches(gathering(1), gathering(99))));
  sketch.output(sketch.node("If", {chosen}, branches(middle.subgraph(), gathering(99))));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch).at(0).tensor(), floats({1}, {2})));
}

TEST(If, RefusesBranchesThatDisagreeAndConditionsThatAreNotOneBoolean) {
  const Subgraph one = giving({list({1})});
  const Tensor yes = choice(true);
  expect_errors({
      {"If",
       21,
       branches(one, giving({list({1}), list({2})})),
       {yes},
       "'else_branch' has 2 outputs, but the node has 1"},
      {"If",
       21,
       branches(one, giving({counting({1})})),
       {yes},
       "output 0 is int64 in 'then_branch', but float32 in 'else_branch'"},
      {"If", 21, {{"then_branch", one}}, {yes}, "attribute 'else_branch' is required"},
      {"If", 21, branches(one, one), {Tensor::of<bool>({0}, {})}, "'cond' must have one element"},
      {"If", 21, branches(one, one), {list({1})}, "is int64, but must be bool"},
  });
}

}  // namespace
}  // namespace samebit::testing
