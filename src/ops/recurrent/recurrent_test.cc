#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// One step whose gates are all 1, so that its output is the named activation of `x`. The gates'
/// own activation, Affine, takes the first alpha and beta.
OperatorCase activation(const std::string& name, std::vector<float> alphas,
                        std::vector<float> betas, double x, double expected) {
  alphas.insert(alphas.begin(), 0);
  betas.insert(betas.begin(), 1);
  const Attributes attributes = {{"activations", std::vector<std::string>{"Affine", "Relu", name}},
                                 {"activation_alpha", alphas},
                                 {"activation_beta", betas}};
  const Tensor zero = doubles({1, 1, 1}, {0});
  const Tensor weights = doubles({1, 4, 1}, {0, 0, 0, 0});
  return {"LSTM",
          22,
          attributes,
          {zero, weights, weights, Tensor(), Tensor(), zero, doubles({1, 1, 1}, {x})},
          {doubles({1, 1, 1, 1}, {expected})},
          1e-7};
}

TEST(Recurrent, KnowsEveryActivationAndTheDefaultsOfItsParameters) {
  expect_outputs({
      activation("Relu", {}, {}, -2, 0),
      activation("tanh", {}, {}, std::log(3.0), 0.8),
      activation("Sigmoid", {}, {}, std::log(3.0), 0.75),
      activation("Affine", {2}, {3}, 5, 13),
      activation("LeakyRelu", {}, {}, -2, -0.02),
      activation("LeakyRelu", {0.5}, {}, -2, -1),
      activation("ThresholdedRelu", {}, {}, 0.5, 0),
      activation("ThresholdedRelu", {0.5}, {}, 0.5, 0.5),
      activation("ScaledTanh", {5}, {0.5}, std::log(9.0), 4),
      activation("HardSigmoid", {}, {}, 1, 0.7),
      activation("HardSigmoid", {}, {}, 3, 1),
      activation("Elu", {2}, {}, std::log(0.25), -1.5),
      activation("Softsign", {}, {}, -3, -0.75),
      activation("Softplus", {}, {}, 0, std::log(2.0)),
      activation("Softplus", {}, {}, 1000, 1000),
  });
}

TEST(Recurrent, GivesEachDirectionItsOwnActivations) {
  const Tensor weights = floats({2, 4, 1}, {1, 1, 1, 3, 1, 1, 1, 3});
  const std::vector<std::string> names = {"Relu", "Relu", "Relu", "Relu", "Relu", "Softsign"};
  expect_outputs({
      {"LSTM",
       22,
       {{"direction", "bidirectional"}, {"activations", names}},
       {floats({1, 1, 1}, {1}), weights, weights},
       {floats({1, 2, 1, 1}, {3, 0.75})}},
  });
}

TEST(Recurrent, RefusesWhatDoesNotFit) {
  const Tensor x = floats({1, 1, 1}, {1});
  const Tensor w = floats({1, 4, 1}, {1, 1, 1, 1});
  const Tensor none;
  const auto lengths = [](std::int32_t length) { return Tensor::of<std::int32_t>({1}, {length}); };
  const auto named = [](const std::vector<std::string>& names) {
    return Attributes{{"activations", names}};
  };
  expect_errors({
      {"LSTM", 22, {}, {floats({1}, {1}), w, w}, "both must have rank 3"},
      {"LSTM",
       22,
       {{"hidden_size", 2}},
       {x, w, w},
       "'hidden_size' is 2, but R has shape [1, 4, 1]"},
      {"LSTM", 22, {{"direction", "bidirectional"}}, {x, w, w}, "must have [2, 4, 1]"},
      {"LSTM", 22, {}, {floats({1, 1, 2}, {1, 1}), w, w}, "W has shape [1, 4, 1]"},
      {"LSTM", 22, {}, {x, w, w, w}, "B has shape [1, 4, 1]"},
      {"LSTM",
       22,
       {},
       {x, w, w, none, Tensor::of<std::int32_t>({2}, {1, 1})},
       "sequence_lens has shape [2]"},
      {"LSTM", 22, {}, {x, w, w, none, lengths(2)}, "sequence_lens holds 2, but X has 1 steps"},
      {"LSTM", 22, {}, {x, w, w, none, lengths(-1)}, "sequence_lens holds -1"},
      {"LSTM", 22, {}, {x, w, w, none, none, w}, "initial_h has shape [1, 4, 1]"},
      {"LSTM", 22, {}, {x, w, w, none, none, none, w}, "initial_c has shape [1, 4, 1]"},
      {"LSTM", 22, {}, {x, w, w, none, none, none, none, w}, "P has shape [1, 4, 1]"},
      {"LSTM", 22, {{"clip", -1.0F}}, {x, w, w}, "attribute 'clip' is -1"},
      {"LSTM", 22, named({"Relu"}), {x, w, w}, "has 1 names, but needs 3"},
      {"LSTM",
       22,
       named({"Relu", "Relu", "Gelu"}),
       {x, w, w},
       "the activation 'Gelu' is not one of"},
  });
}

}  // namespace
}  // namespace samebit::testing
