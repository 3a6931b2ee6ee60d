#include <cmath>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// One head, whose tokens have one element each.
Tensor head(const std::vector<float>& elements) {
  return floats({1, 1, std::ssize(elements), 1}, elements);
}

const Tensor kZeros = head({0, 0, 0, 0});
const Tensor kValues = head({4, 8, 16, 32});

// Where all scores are equal, a result is the mean of the values that its query sees.
TEST(Attention, SeesTheKeysWithinItsLimits) {
  const Tensor two = head({0, 0});
  const Attributes causal = {{"is_causal", 1}};
  expect_outputs({
      {"Attention", 23, {}, {two, kZeros, kValues}, {head({15, 15})}},
      {"Attention", 23, causal, {two, kZeros, kValues}, {head({4, 6})}},
      {"Attention",
       23,
       causal,
       {head({0}), head({0}), head({8}), {}, head({1}), head({4})},
       {head({6}), head({1, 0}), head({4, 8})}},
      {"Attention", 24, {}, {two, kZeros, kValues, {}, {}, {}, list({2})}, {head({6, 6})}},
      {"Attention", 24, causal, {two, kZeros, kValues, {}, {}, {}, list({2})}, {head({4, 6})}},
      {"Attention", 24, causal, {two, kZeros, kValues, {}, {}, {}, list({1})}, {head({0, 4})}},
      {"Attention",
       25,
       {{"left_window_size", 0}, {"right_window_size", 1}},
       {kZeros, kZeros, kValues},
       {head({6, 12, 24, 32})}},
      {"Attention",
       25,
       {{"right_window_size", std::numeric_limits<std::int64_t>::max()}},
       {two, kZeros, kValues},
       {head({15, 15})}},
  });
}

TEST(Attention, AddsMasksAndGivesZerosForARowThatIsAllMasked) {
  const auto with = [](const Tensor& mask) {
    return std::vector<Tensor>{head({0, 0}), kZeros, kValues, mask};
  };
  expect_outputs({
      {"Attention",
       23,
       {},
       with(Tensor::of<bool>({4}, {true, false, true, false})),
       {head({10, 10})}},
      {"Attention", 23, {}, with(Tensor::of<bool>({2, 1}, {false, true})), {head({0, 15})}},
      {"Attention", 24, {}, with(floats({2, 2}, {0, 0, -kInfinity, 0})), {head({6, 8})}},
      {"Attention", 23, {}, with(list({0, 0, 500, 500})), {head({24, 24})}},
      {"Attention", 23, {}, with(floats({}, {kNan})), {head({kNan, kNan})}},
  });
}

TEST(Attention, ReportsEachStageOfTheScores) {
  const float capped = 2 * std::tanh(1.0F);
  const auto stage = [](int mode, const std::vector<float>& scores) {
    return OperatorCase{
        "Attention",
        23,
        {{"qk_matmul_output_mode", mode}, {"scale", 0.5F}, {"softcap", 2.0F}, {"is_causal", 1}},
        {head({2}), head({2, -2}), head({4, 8}), floats({2}, {10, 20})},
        {head({4}), head({2, -2}), head({4, 8}), floats({1, 1, 1, 2}, scores)},
        1e-6};
  };
  expect_outputs({stage(0, {2, -2}), stage(1, {capped, -capped}),
                  stage(2, {capped + 10, -kInfinity}), stage(3, {1, 0})});
}

TEST(Attention, SharesKeyHeadsAndTakesMixedTypesAndEmptyTensors) {
  expect_outputs({
      {"Attention",
       23,
       {{"q_num_heads", 4}, {"kv_num_heads", 2}},
       {floats({1, 1, 4}, {1, -1, 1, -1}), floats({1, 2, 2}, {500, -500, -500, 500}),
        doubles({1, 2, 2}, {1, 2, 3, 4})},
       {floats({1, 1, 4}, {1, 3, 4, 2})}},
      {"Attention", 23, {{"softmax_precision", 11}}, {head({0}), kZeros, kValues}, {head({15})}},
      {"Attention", 23, {}, {head({1}), head({}), head({})}, {head({0})}},
      {"Attention", 23, {}, {head({}), kZeros, kValues}, {head({}), kZeros, kValues}},
      {"Attention",
       23,
       {},
       {floats({1, 1, 1, 0}, {}), floats({1, 1, 4, 0}, {}), kValues},
       {head({15})}},
  });
}

TEST(Attention, RefusesWhatDoesNotFit) {
  const Tensor& x = kZeros;
  const Tensor flat = floats({1, 1, 3}, {0, 0, 0});
  const Tensor two_heads = x.reshaped({1, 2, 2, 1});
  expect_errors({
      {"Attention", 23, {}, {flat, flat, flat}, "an attribute must give its number of heads"},
      {"Attention", 23, {{"q_num_heads", 2}}, {flat, x, x}, "which 2 heads cannot share"},
      {"Attention", 23, {}, {x, two_heads, two_heads}, "1 query heads cannot share 2 key heads"},
      {"Attention", 23, {}, {x, x, head({0})}, "only head size may differ"},
      {"Attention", 23, {}, {x.reshaped({1, 1, 2, 2}), x, x}, "batch and head size must agree"},
      {"Attention", 23, {}, {x, x, x, two_heads}, "attn_mask has shape [1, 2, 2, 1]"},
      {"Attention", 23, {}, {x, x, x, {}, x}, "must be given together"},
      {"Attention", 23, {}, {x, x, x, {}, two_heads, x}, "past_key has shape [1, 2, 2, 1]"},
      {"Attention", 24, {}, {x, x, x, {}, {}, {}, list({5})}, "is 5, but must be from 0 to 4"},
      {"Attention", 24, {{"left_window_size", 1}}, {x, x, x}, "is not known at opset 24"},
      {"Attention", 23, {{"qk_matmul_output_mode", 4}}, {x, x, x}, "must be from 0 to 3"},
  });
}

Subgraph modifier(const std::string& op_type, const Tensor& operand) {
  Sketch sketch(Sketch::kDefaultOpset, op_type);
  sketch.output(sketch.node(op_type, {sketch.input(kZeros), sketch.constant(operand)}));
  return sketch.subgraph();
}

TEST(FlexAttention, PassesScoresAndWeightsThroughItsSubgraphs) {
  const std::string flex = "ai.onnx.preview.FlexAttention";
  const std::vector<Tensor> inputs = {head({0}), kZeros, kValues};
  const Subgraph mask = modifier("Add", floats({4}, {0, 0, -kInfinity, -kInfinity}));
  const Subgraph triple = modifier("Mul", floats({}, {3}));
  expect_outputs({
      {flex, 1, {}, inputs, {head({15})}},
      {flex, 1, {{"score_mod", mask}}, inputs, {head({6})}},
      {flex, 1, {{"score_mod", mask}, {"prob_mod", triple}}, inputs, {head({18})}},
      {flex, 1, {{"score_mod", modifier("Add", floats({}, {-kInfinity}))}}, inputs, {head({0})}},
  });
  expect_errors({
      {flex, 1, {}, {floats({1}, {0}), kZeros, kValues}, "Q has shape [1], but must have rank 4"},
      {flex,
       1,
       {{"prob_mod", modifier("Mul", kZeros)}},
       inputs,
       "'prob_mod' has shape [1, 1, 4, 4]"},
      {flex, 1, {{"score_mod", modifier("Less", kZeros)}}, inputs, "one output, of type float32"},
  });
}

}  // namespace
}  // namespace samebit::testing
