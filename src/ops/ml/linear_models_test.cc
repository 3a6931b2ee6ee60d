#include <cmath>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using Reals = std::vector<float>;
constexpr const char* kLinearClassifier = "ai.onnx.ml.LinearClassifier";
constexpr const char* kLinearRegressor = "ai.onnx.ml.LinearRegressor";

TEST(LinearRegressor, GivesEachTargetARowOfCoefficients) {
  const Attributes two = {
      {"targets", 2}, {"coefficients", Reals{1, 2, 3, 4}}, {"intercepts", Reals{10, 20}}};
  expect_outputs({
      {kLinearRegressor,
       1,
       two,
       {int64s({2, 2}, {1, 0, 1, 1})},
       {floats({2, 2}, {11, 23, 13, 27})}},
      {kLinearRegressor, 1, two, {floats({0, 2}, {})}, {floats({0, 2}, {})}},
      {kLinearRegressor,
       1,
       {{"coefficients", Reals{1, 1, 1}}},
       {floats({3}, {0x1p24, 1, -0x1p24})},
       {floats({1, 1}, {1})}},
  });
}

TEST(LinearRegressor, TransformsItsScores) {
  const float ln3 = std::log(3.0F);
  const auto row = [](const char* transform, const Reals& scores, const Reals& expected) {
    const Attributes attributes = {
        {"targets", 3}, {"coefficients", scores}, {"post_transform", transform}};
    return OperatorCase{kLinearRegressor,           1,   attributes, {floats({1}, {1})},
                        {floats({1, 3}, expected)}, 1e-6};
  };
  expect_outputs({
      row("LOGISTIC", {0, ln3, -1000}, {0.5, 0.75, 0}),
      row("SOFTMAX", {0, ln3, 0}, {0.2, 0.6, 0.2}),
      row("SOFTMAX", {1e30F, 0, 1e30F}, {0.5, 0, 0.5}),
      row("SOFTMAX_ZERO", {-1000, 0, -1000}, {0.5, 0, 0.5}),
      row("SOFTMAX_ZERO", {0, 0, 0}, {0, 0, 0}),
      row("PROBIT", {0.5, 0.25, 0.75}, {0, -0.67448975, 0.67448975}),
  });
}

TEST(LinearClassifier, LetsTwoClassesShareOneRow) {
  const Attributes weights = {{"classlabels_ints", Ints{7, 9}}, {"coefficients", Reals{1, -2}}};
  Attributes shifted = weights;
  shifted.set("intercepts", Reals{5});
  expect_outputs({
      {kLinearClassifier, 1, weights, {floats({1, 1}, {-1})}, {list({9}), floats({1, 2}, {-1, 2})}},
      {kLinearClassifier,
       1,
       weights,
       {floats({1, 2}, {1, 1})},
       {list({7}), floats({1, 2}, {1, -1})}},
      {kLinearClassifier,
       1,
       shifted,
       {doubles({1, 2}, {1, 1})},
       {list({9}), floats({1, 2}, {-4, 4})}},
  });
}

TEST(LinearClassifier, GivesATieToTheFirstClass) {
  const Attributes three = {{"classlabels_ints", Ints{4, 5, 6}}, {"coefficients", Reals{1, 2, 2}}};
  expect_outputs(
      {{kLinearClassifier, 1, three, {floats({1}, {1})}, {list({5}), floats({1, 3}, {1, 2, 2})}}});
}

TEST(LinearModels, RefuseWeightsThatDoNotFit) {
  const std::vector<Tensor> input = {floats({1, 2}, {0, 0})};
  expect_errors({
      {kLinearRegressor,
       1,
       {{"coefficients", Reals{1}}},
       input,
       "a row has 2 features, but the model takes 1"},
      {kLinearRegressor,
       1,
       {{"coefficients", Reals{1, 2, 3}}, {"targets", 2}},
       input,
       "does not make 2 rows"},
      {kLinearRegressor,
       1,
       {{"coefficients", Reals{1, 2}}, {"targets", 0}},
       input,
       "does not make 0 rows"},
      {kLinearRegressor,
       1,
       {{"coefficients", Reals{1, 2}}, {"intercepts", Reals{1, 2}}},
       input,
       "'intercepts' has length 2, but needs 1"},
      {kLinearClassifier,
       1,
       {{"coefficients", Reals{1, 2}}, {"classlabels_ints", Ints{}}},
       input,
       "it has no class labels"},
  });
}

TEST(LinearModels, CutTheirCoefficientsIntoRowsAsLongAsTheInputs) {
  const Tensor row = floats({1, 2}, {1, 10});
  const Reals six = {1, 2, 3, 4, 5, 6};
  const Tensor scores = floats({1, 2}, {21, 43});
  const Attributes classes = {
      {"classlabels_ints", Ints{7, 9}}, {"coefficients", six}, {"intercepts", Reals{0, 0}}};
  expect_outputs({
      {kLinearRegressor, 1, {{"coefficients", six}, {"targets", 2}}, {row}, {scores}},
      {kLinearClassifier, 1, classes, {row}, {list({9}), scores}},
  });
}

}  // namespace
}  // namespace samebit::testing
