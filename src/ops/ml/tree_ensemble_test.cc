#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using Reals = std::vector<float>;
using Words = std::vector<std::string>;
constexpr const char* kEnsemble = "ai.onnx.ml.TreeEnsemble";
constexpr const char* kTreeRegressor = "ai.onnx.ml.TreeEnsembleRegressor";
constexpr const char* kTreeClassifier = "ai.onnx.ml.TreeEnsembleClassifier";

Attributes with(Attributes attributes, const Attributes& changes) {
  for (const auto& [name, value] : changes) {
    attributes.set(name, value);
  }
  return attributes;
}

/// Tree 7 gives 1 if x0 <= 0.5, and else 2; its root is listed last. Tree 3 is a leaf that gives 8.
Attributes by_id(const std::string& prefix, const Attributes& changes) {
  return with({{"nodes_treeids", Ints{7, 7, 7, 3}},
               {"nodes_nodeids", Ints{1, 2, 0, 0}},
               {"nodes_modes", Words{"LEAF", "LEAF", "BRANCH_LEQ", "LEAF"}},
               {"nodes_featureids", Ints{0, 0, 0, 0}},
               {"nodes_values", Reals{0, 0, 0.5, 0}},
               {"nodes_truenodeids", Ints{0, 0, 1, 0}},
               {"nodes_falsenodeids", Ints{0, 0, 2, 0}},
               {prefix + "treeids", Ints{3, 7, 7}},
               {prefix + "nodeids", Ints{0, 1, 2}},
               {prefix + "ids", Ints{0, 0, 0}},
               {prefix + "weights", Reals{8, 1, 2}}},
              changes);
}

Attributes regressor(const Attributes& changes = {}) {
  return by_id("target_", changes);
}

Attributes classifier(const Attributes& changes) {
  return by_id("class_", with({{"classlabels_int64s", Ints{10, 20}}}, changes));
}

/// One branch that compares x0 with 2, and gives 1 if its test holds and else 0.
Attributes stump(std::uint8_t mode, const Attributes& changes = {}) {
  return with({{"tree_roots", Ints{0}},
               {"nodes_modes", uint8s({1}, {mode})},
               {"nodes_featureids", Ints{0}},
               {"nodes_splits", floats({1}, {2})},
               {"nodes_truenodeids", Ints{1}},
               {"nodes_trueleafs", Ints{1}},
               {"nodes_falsenodeids", Ints{0}},
               {"nodes_falseleafs", Ints{1}},
               {"leaf_targetids", Ints{0, 0}},
               {"leaf_weights", floats({2}, {0, 1})}},
              changes);
}

Tensor column(const Reals& values) {
  return floats({std::ssize(values), 1}, values);
}

TEST(TreeEnsembleRegressor, CountsALeafOnceIfThereIsOneTarget) {
  const Attributes repeated = regressor({{"target_treeids", Ints{7, 7, 7, 7}},
                                         {"target_nodeids", Ints{1, 1, 2, 2}},
                                         {"target_ids", Ints{0, 0, 0, 0}},
                                         {"target_weights", Reals{1, 1, 2, 20}}});
  expect_outputs({
      {kTreeRegressor, 3, with(repeated, {{"n_targets", 1}}), {column({0, 1})}, {column({1, 2})}},
      {kTreeRegressor,
       3,
       with(repeated, {{"n_targets", 2}}),
       {column({0, 1})},
       {floats({2, 2}, {2, 0, 22, 0})}},
  });
}

TEST(TreeEnsemble, AppliesEachTestAndSendsNanWhereItIsTold) {
  const Tensor input = column({1, 2, 3, kNan});
  const Attributes members = {{"membership_values", floats({3}, {3, 1, kNan})}};
  const Attributes nan_holds = {{"nodes_missing_value_tracks_true", Ints{1}}};
  expect_outputs({
      {kEnsemble, 5, stump(0), {input}, {column({1, 1, 0, 0})}},
      {kEnsemble, 5, stump(1), {input}, {column({1, 0, 0, 0})}},
      {kEnsemble, 5, stump(2), {input}, {column({0, 1, 1, 0})}},
      {kEnsemble, 5, stump(3), {input}, {column({0, 0, 1, 0})}},
      {kEnsemble, 5, stump(4), {input}, {column({0, 1, 0, 0})}},
      {kEnsemble, 5, stump(5), {input}, {column({1, 0, 1, 0})}},
      {kEnsemble, 5, stump(6, members), {input}, {column({1, 0, 1, 0})}},
      {kEnsemble, 5, stump(0, nan_holds), {input}, {column({1, 1, 0, 1})}},
      {kEnsemble, 5, stump(0), {doubles({1, 1}, {2 + 1e-12})}, {doubles({1, 1}, {0})}},
      {kEnsemble,
       5,
       stump(0),
       {from_bits(ElementType::kFloat16, {1, 1}, {0})},
       {from_bits(ElementType::kFloat16, {1, 1}, {0x3C00})}},
      {kEnsemble, 5, stump(0), {column({})}, {column({})}},
  });
}

TEST(TreeEnsemble, ComputesProbitToFullPrecision) {
  const auto probit = [](double probability, double quantile) {
    const Attributes changes = {{"post_transform", 4},
                                {"leaf_weights", doubles({2}, {0, probability})}};
    return OperatorCase{
        kEnsemble, 5, stump(0, changes), {doubles({1}, {0})}, {doubles({1, 1}, {quantile})}, 1e-13};
  };
  // From Python's statistics.NormalDist.
  expect_outputs({probit(0.5, 0), probit(0.4999, -0.0002506628300880075),
                  probit(0.975, 1.9599639845400536), probit(0.001, -3.090232306167813),
                  probit(1e-300, -37.0470962993612), probit(0, -kInfinity), probit(1, kInfinity),
                  probit(2, kNan)});
}

TEST(TreeEnsembleRegressor, AggregatesVotesAndThenAddsBaseValues) {
  const Tensor input = column({0, 1});
  const Attributes two_targets = {
      {"n_targets", 2}, {"base_values", Reals{10, 20}}, {"aggregate_function", "MIN"}};
  expect_outputs({
      {kTreeRegressor, 1, regressor(), {input}, {column({9, 10})}},
      {kTreeRegressor, 1, regressor(), {int64s({1}, {1})}, {column({10})}},
      {kTreeRegressor,
       3,
       regressor({{"aggregate_function", "AVERAGE"}}),
       {input},
       {column({4.5, 5})}},
      {kTreeRegressor, 3, regressor({{"aggregate_function", "MAX"}}), {input}, {column({8, 8})}},
      {kTreeRegressor, 3, regressor(two_targets), {input}, {floats({2, 2}, {11, 20, 12, 20})}},
  });
}

TEST(TreeEnsembleRegressor, RoundsOnlyOnce) {
  const Attributes changes = {{"target_weights", Reals{1, 0x1p24, 0}},
                              {"base_values_as_tensor", doubles({1}, {-0x1p24})}};
  expect_outputs({{kTreeRegressor, 3, regressor(changes), {column({0})}, {column({1})}}});
}

TEST(TreeEnsembleRegressor, GivesTheSameBitsOnAnyNumberOfThreads) {
  Reals rows;
  Reals expected;
  for (int row = 0; row < 5000; ++row) {
    rows.push_back(row % 3);
    expected.push_back(row % 3 == 0 ? 9 : 10);
  }
  Sketch sketch(3);
  sketch.output(sketch.node(kTreeRegressor, {sketch.input(column(rows))}, regressor()));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch, {1, 3})[0].tensor(), column(expected)));
}

TEST(TreeEnsembleClassifier, ReadsASingleScoreAsTheSecondClassOfTwo) {
  const Tensor input = column({0, 1});
  const Attributes forest = {{"class_weights", Reals{0.25, 0.25, 0.5}}};
  const Attributes margins = {{"class_weights", Reals{0, -1, 2}}, {"base_values", Reals{0.5}}};
  const Attributes boosted = {{"class_weights", Reals{0, 0, 1.0986123F}},
                              {"post_transform", "LOGISTIC"}};
  expect_outputs({
      {kTreeClassifier,
       1,
       classifier(forest),
       {input},
       {list({10, 20}), floats({2, 2}, {0.5, 0.5, 0.25, 0.75})}},
      {kTreeClassifier,
       1,
       classifier(margins),
       {input},
       {list({10, 20}), floats({2, 2}, {0.5, -0.5, -2.5, 2.5})}},
      {kTreeClassifier,
       1,
       classifier(boosted),
       {input},
       {list({10, 20}), floats({2, 2}, {0.5, 0.5, 0.25, 0.75})},
       1e-6},
  });
}

TEST(TreeEnsembleClassifier, PicksTheLabelWithTheHighestScore) {
  const Attributes three = by_id("class_", {{"classlabels_strings", Words{"a", "b", "c"}},
                                            {"class_ids", Ints{0, 1, 2}},
                                            {"class_weights", Reals{1.5, 1, 2}}});
  expect_outputs({
      {kTreeClassifier,
       3,
       three,
       {column({0, 1})},
       {strings({2}, {"a", "c"}), floats({2, 3}, {1.5, 1, 0, 1.5, 0, 2})}},
      {kTreeClassifier, 3, three, {column({1})}, {strings({1}, {"c"})}},
  });
}

TEST(TreeEnsemble, RefusesTreesThatCannotBeWalked) {
  const std::vector<Tensor> input = {column({0})};
  expect_errors({
      {kEnsemble, 5, stump(0, {{"nodes_falseleafs", Ints{0}}}), input, "have a cycle"},
      {kEnsemble, 5, stump(0, {{"nodes_truenodeids", Ints{2}}}), input,
       "'nodes_truenodeids' holds 2"},
      {kEnsemble, 5, stump(0, {{"tree_roots", Ints{1}}}), input, "'tree_roots' holds 1"},
      {kEnsemble, 5, stump(0, {{"nodes_featureids", Ints{-1}}}), input,
       "'nodes_featureids' holds -1"},
      {kEnsemble, 5, stump(0, {{"nodes_featureids", Ints{1}}}), input, "the trees test feature 1"},
      {kEnsemble, 5, stump(0, {{"post_transform", 5}}), input, "is 5, but must be from 0 to 4"},
      {kEnsemble, 5, stump(6), input, "has 0 sets, but needs 1"},
      {kEnsemble, 5, stump(7), input, "'nodes_modes' holds 7"},
      {kEnsemble, 5, stump(0), {floats({1, 1, 1}, {0})}, "has rank 3, but needs 1 or 2"},
      {kTreeRegressor, 3, regressor({{"nodes_truenodeids", Ints{0, 0, 0, 0}}}), input,
       "have a cycle"},
      {kTreeRegressor, 3, regressor({{"nodes_truenodeids", Ints{0, 0, 5, 0}}}), input,
       "tree 7 has no node with the id 5"},
      {kTreeRegressor, 3, regressor({{"nodes_nodeids", Ints{1, 1, 0, 0}}}), input,
       "two nodes with the id 1"},
      {kTreeRegressor, 3, regressor({{"nodes_values", Reals{0}}}), input,
       "has length 1, but needs 4"},
      {kTreeRegressor, 3, regressor({{"nodes_values_as_tensor", doubles({1}, {0})}}), input,
       "exclude each other"},
      {kTreeClassifier, 3, classifier({{"class_ids", Ints{0, 1, 2}}}), input, "votes for index 2"},
      {kTreeClassifier, 3, by_id("class_", {}), input, "'classlabels_strings' is required"},
  });
}

TEST(TreeEnsembleClassifier, GivesALoneBaseValueToTheFirstOfTwoVotedClasses) {
  const Attributes votes = {{"class_ids", Ints{1, 0, 0}}, {"base_values", Reals{6.5}}};
  expect_outputs({{kTreeClassifier,
                   1,
                   classifier(votes),
                   {column({0, 1})},
                   {list({20, 10}), floats({2, 2}, {7.5, 8, 8.5, 8})}}});
}

}  // namespace
}  // namespace samebit::testing
