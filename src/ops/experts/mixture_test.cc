#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

const std::string kMixture = "com.microsoft.MoE";
const std::string kQuantizedMixture = "com.microsoft.QMoE";

Tensor number(float value) {
  return floats({1, 1}, {value});
}

TEST(MixtureOfExperts, WeighsTheBestExperts) {
  // The four experts give 1, 10, 100 and 1000.
  const auto scored = [](const std::vector<float>& scores) {
    return std::vector<Tensor>{number(1),
                               floats({1, 4}, scores),
                               floats({4, 1, 1}, {1, 1, 1, 1}),
                               {},
                               floats({4, 1, 1}, {1, 10, 100, 1000})};
  };
  const Attributes sparse = {{"k", 2}, {"use_sparse_mixer", 1}};
  expect_outputs({
      {kMixture, 1, {}, scored({-200, -200, 0, -200}), {number(100)}},
      {kMixture, 1, {{"k", 2}}, scored({0, 0, 0, 0}), {number(2.75)}},
      {kMixture,
       1,
       {{"k", 2}, {"normalize_routing_weights", 1}},
       scored({0, 3, 1, 3}),
       {number(505)}},
      {kMixture, 1, sparse, scored({1, 5, 3, 3}), {number(60)}},
  });
  expect_errors({
      {kMixture, 1, {{"k", 5}}, scored({0, 0, 0, 0}), "k is 5, but there are 4 experts"},
      {kMixture, 1, {{"use_sparse_mixer", 1}}, scored({0, 0, 0, 0}), "use_sparse_mixer needs 2"},
      {kMixture,
       1,
       {{"activation_type", "swiglu"}},
       scored({0, 0, 0, 0}),
       "needs either swiglu_fusion or fc3"},
      {kMixture,
       1,
       {{"activation_type", "swiglu"}, {"swiglu_fusion", 1}},
       scored({0, 0, 0, 0}),
       "fc1_experts_weights has shape [4, 1, 1]"},
  });
}

TEST(MixtureOfExperts, FindsGatesAndValuesInEachLayout) {
  // The gates are 200 and 100, whose sigmoids are 1, and the values are 2 and -400.
  const auto layers = [](const std::vector<float>& first, const Tensor& third = {}) {
    return std::vector<Tensor>{number(1),
                               number(0),
                               floats({1, std::ssize(first), 1}, first),
                               {},
                               floats({1, 1, 2}, {1, 0.5}),
                               number(7),
                               third};
  };
  const auto gated = [](int fusion) {
    return Attributes{{"activation_type", "swiglu"},
                      {"swiglu_fusion", fusion},
                      {"swiglu_limit", 150.0F},
                      {"activation_beta", 1.0F}};
  };
  Attributes limited_after = gated(0);
  limited_after.set("activation_alpha", 0.0F);
  limited_after.set("swiglu_limit_after_activation", 1);
  const Tensor values = floats({1, 2, 1}, {2, -400});
  const Tensor limited = number(150 * 3 + 50 * -149 + 7);
  expect_outputs({
      {kMixture, 1, gated(0), layers({200, 100}, values), {limited}},
      {kMixture, 1, limited_after, layers({200, 400}, values), {number(100 * 3 + 75 * -149 + 7)}},
      {kMixture, 1, gated(1), layers({200, 2, 100, -400}), {limited}},
      {kMixture, 1, gated(2), layers({200, 100, 2, -400}), {limited}},
      {kMixture,
       1,
       {{"activation_type", "silu"}},
       layers({200, 100}, values),
       {number(400 - 20000 + 7)}},
      {kMixture,
       1,
       {{"activation_type", "geglu"}, {"swiglu_fusion", 2}},
       layers({200, 100, 2, -400}),
       {number(400 - 20000 + 7)}},
      {kMixture, 1, {{"activation_type", "relu2"}}, layers({3, -2}), {number(16)}},
  });
}

TEST(MixtureOfExperts, UnpacksWeightsOfAFewBits) {
  // Less the usual zero point of 8, the layers are ((1, 2), (-8, 0)) and ((1, 0), (0, 7)).
  std::vector<Tensor> inputs = {floats({1, 2}, {1, 10}), number(0), uint8s({1, 2, 1}, {0xA9, 0x80}),
                                floats({1, 2}, {2, -1}), {},        uint8s({1, 2, 1}, {0x89, 0xF8}),
                                floats({1, 2}, {1, 0.5})};
  expect_outputs({{kQuantizedMixture, 1, {}, inputs, {floats({1, 2}, {42, 28})}}});
  expect_errors({
      {kQuantizedMixture, 1, {{"expert_weight_bits", 8}}, inputs, "fc1_scales has shape [1, 2]"},
      {kQuantizedMixture, 1, {{"expert_weight_bits", 5}}, inputs, "must have 2, 3, 4 or 8"},
      {kQuantizedMixture, 1, {{"weights_prepacked", 1}}, inputs, "export the model for a CPU"},
  });
  inputs.resize(15);
  inputs[12] = uint8s({1, 1}, {0x87});
  inputs[14] = number(2);
  expect_outputs({{kQuantizedMixture, 1, {}, inputs, {floats({1, 2}, {184, 56})}}});

  // One row of the codes 0 to 7 in 3 bits, whose zero point is 4.
  expect_outputs({{kQuantizedMixture,
                   1,
                   {{"fc1_expert_weight_bits", 3}, {"fc2_expert_weight_bits", 8}},
                   {floats({1, 8}, {0, 0, -1, 0, 0, 10, 0, 100}),
                    number(0),
                    uint8s({1, 1, 3}, {0x88, 0xC6, 0xFA}),
                    number(1),
                    {},
                    uint8s({1, 8, 1}, std::vector<std::uint8_t>(8, 129)),
                    floats({1, 8}, std::vector<float>(8, 1))},
                   {floats({1, 8}, std::vector<float>(8, 312))}}});
}

}  // namespace
}  // namespace samebit::testing
