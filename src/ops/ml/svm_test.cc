#include <cmath>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using Reals = std::vector<float>;
constexpr const char* kSvmClassifier = "ai.onnx.ml.SVMClassifier";
constexpr const char* kSvmRegressor = "ai.onnx.ml.SVMRegressor";

/// For the input 1, the decisions are 1*1 + 2*2 - 6 = -1, 4*1 + 3*3 - 12 = 1 and 5*2 + 6*3 - 26
/// = 2.
Attributes three_classes(const Attributes& changes = {}) {
  Attributes attributes = {{"classlabels_ints", Ints{10, 20, 30}},
                           {"vectors_per_class", Ints{1, 1, 1}},
                           {"support_vectors", Reals{1, 2, 3}},
                           {"coefficients", Reals{1, 2, 3, 4, 5, 6}},
                           {"rho", Reals{-6, -12, -26}}};
  for (const auto& [name, value] : changes) {
    attributes.set(name, value);
  }
  return attributes;
}

TEST(SvmRegressor, AppliesEachKernel) {
  // With the support vector, the input has the product 5 and the squared distance 5.
  const auto row = [](const char* kernel, float value) {
    const Attributes attributes = {{"kernel_type", kernel},    {"kernel_params", Reals{0.5, -1, 3}},
                                   {"n_supports", 1},          {"support_vectors", Reals{3, 1}},
                                   {"coefficients", Reals{2}}, {"rho", Reals{1}}};
    return OperatorCase{
        kSvmRegressor, 1, attributes, {floats({2}, {1, 2})}, {floats({1, 1}, {2 * value + 1})},
        1e-6};
  };
  expect_outputs({row("LINEAR", 5), row("POLY", 3.375), row("RBF", std::exp(-2.5F)),
                  row("SIGMOID", std::tanh(1.5F))});
}

TEST(SvmRegressor, GivesOnlyASignForOneClass) {
  const Attributes attributes = {{"one_class", 1}, {"coefficients", Reals{2}}, {"rho", Reals{-2}}};
  expect_outputs(
      {{kSvmRegressor, 1, attributes, {floats({3, 1}, {0, 1, 9})}, {floats({3, 1}, {-1, -1, 1})}}});
}

TEST(SvmClassifier, PicksTheClassThatWinsMostPairs) {
  const Tensor one = floats({1, 1}, {1});
  const Attributes two = three_classes({{"classlabels_ints", Ints{10, 20}},
                                        {"vectors_per_class", Ints{2, 1}},
                                        {"coefficients", Reals{1, 1, -2}},
                                        {"rho", Reals{1}}});
  const Attributes linear = {
      {"classlabels_ints", Ints{10, 20}}, {"coefficients", Reals{3, 4}}, {"rho", Reals{1}}};
  expect_outputs({
      {kSvmClassifier, 1, three_classes(), {one}, {list({20}), floats({1, 3}, {-1, 1, 2})}},
      {kSvmClassifier, 1, two, {one}, {list({20}), floats({1, 2}, {2, -2})}},
      {kSvmClassifier, 1, linear, {one}, {list({20}), floats({1, 2}, {4, 5})}},
  });
}

TEST(SvmClassifier, RecoversProbabilitiesFromConsistentPairs) {
  // The odds 1:2, 1:1 and 2:1 are those of the probabilities 1/4, 1/2 and 1/4.
  const float ln2 = std::log(2.0F);
  const Attributes odds =
      three_classes({{"prob_a", Reals{-ln2, 1, 0}}, {"prob_b", Reals{0, -1, -ln2}}});
  expect_outputs({{kSvmClassifier,
                   1,
                   odds,
                   {floats({1}, {1})},
                   {list({20}), floats({1, 3}, {0.25, 0.5, 0.25})},
                   5e-3}});
}

TEST(SvmClassifier, RefusesListsThatDoNotFit) {
  const std::vector<Tensor> input = {floats({1}, {1})};
  expect_errors({
      {kSvmClassifier, 1, three_classes({{"vectors_per_class", Ints{2, 2, -1}}}), input,
       "cannot hold -1"},
      {kSvmClassifier, 1, three_classes({{"vectors_per_class", Ints{2, 1}}}), input,
       "has length 2, but needs 3"},
      {kSvmClassifier, 1, three_classes({{"coefficients", Reals{1, 2}}}), input,
       "for 1 support vectors, but 3"},
      {kSvmClassifier, 1, three_classes({{"rho", Reals{1}}}), input,
       "'rho' has length 1, but needs 3"},
      {kSvmClassifier, 1, three_classes({{"prob_a", Reals{1, 1, 1}}}), input,
       "'prob_b' has length 0"},
      {kSvmClassifier,
       1,
       three_classes(),
       {floats({2}, {1, 1})},
       "a row has 2 features, but the model takes 1"},
  });
}

}  // namespace
}  // namespace samebit::testing
