#include <cmath>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

const std::string kMultiHead = "com.microsoft.MultiHeadAttention";
const std::string kAttention = "com.microsoft.Attention";
const std::string kQuantized = "com.microsoft.QAttention";
const Attributes kOneHead = {{"num_heads", 1}};

Tensor pair(float first, float second) {
  return floats({1, 2, 1}, {first, second});
}

// These weights make every score 0 and the values 4 and 8.
const Tensor kInput = pair(2, 4);
const Tensor kWeights = floats({1, 3}, {0, 1, 2});

TEST(MultiHeadAttention, TakesEveryLayoutOfItsInputs) {
  const Tensor query = pair(500, -500);
  const Tensor bias = floats({3}, {0, 0, 10});
  const Tensor heads = floats({1, 1, 2, 1}, {4, 8});
  expect_outputs({
      {kMultiHead, 1, kOneHead, {query, pair(1, 2), pair(4, 8), bias}, {pair(18, 14)}},
      {kMultiHead, 1, kOneHead, {query, heads, heads, bias}, {pair(8, 4)}},
      {kMultiHead, 1, kOneHead, {query, floats({1, 2, 1, 2, 1}, {1, 4, 2, 8})}, {pair(8, 4)}},
      {kMultiHead,
       1,
       {{"num_heads", 2}},
       {floats({1, 2, 2, 3, 1}, {500, 1, 4, -500, 1, 5, -500, 2, 8, 500, 2, 9})},
       {floats({1, 2, 2}, {8, 5, 4, 9})}},
      {kMultiHead,
       1,
       {{"num_heads", 1}, {"unidirectional", 1}},
       {floats({1, 1, 1}, {1}), heads, heads, {}, {}, floats({1, 1, 1, 2}, {4, 0})},
       {floats({1, 1, 1}, {6}), heads, heads, floats({1, 1, 1, 2}, {8, 8})}},
  });
}

TEST(MicrosoftAttention, ReadsEveryFormOfMask) {
  const auto masked = [](const Tensor& mask, const Tensor& result) {
    return OperatorCase{kAttention, 1, kOneHead, {kInput, kWeights, {}, mask}, {result}};
  };
  expect_outputs({
      masked({}, pair(6, 6)),
      masked(int32s({1}, {1}), pair(4, 4)),
      masked(int32s({1}, {0}), pair(0, 0)),
      masked(int32s({2}, {2, 1}), pair(8, 8)),
      masked(int32s({5}, {1, 0, 2, 0, 2}), pair(4, 4)),
      masked(int32s({1, 2}, {0, 1}), pair(8, 8)),
      masked(int32s({1, 1}, {1}), pair(6, 6)),
      masked(int32s({1, 2, 2}, {0, 1, 0, 0}), pair(8, 6)),
      masked(int32s({1, 1, 3, 3}, {1, 0, 1, 0, 1, 1, 1, 1, 1}), pair(4, 8)),
      {kAttention,
       1,
       {{"num_heads", 1}, {"mask_filter_value", -std::log(3.0F)}},
       {kInput, kWeights, {}, int32s({1, 2}, {1, 0})},
       {pair(5, 5)},
       1e-6},
  });
}

TEST(MicrosoftAttention, ProjectsItsInputAndJoinsThePast) {
  expect_outputs({
      {kAttention,
       1,
       {{"num_heads", 1}, {"unidirectional", 1}},
       {kInput, kWeights, floats({3}, {0, 1, 1}), {}, floats({2, 1, 1, 1, 1}, {7, 1})},
       {pair(3, 5), floats({2, 1, 1, 3, 1}, {7, 3, 5, 1, 5, 9})},
       1e-6},
      {kAttention,
       1,
       {{"num_heads", 1}, {"qkv_hidden_sizes", Ints{1, 1, 2}}},
       {kInput, floats({1, 4}, {0, 0, 1, 2}), {}, {}, {}, floats({1, 1, 2, 2}, {0, 0, 0, 500})},
       {floats({1, 2, 2}, {3, 6, 4, 8})}},
      {kAttention, 1, kOneHead, {floats({1, 0, 1}, {}), kWeights}, {floats({1, 0, 1}, {})}},
      {kQuantized,
       1,
       kOneHead,
       {Tensor::of<std::uint8_t>({1, 2, 1}, {255, 1}),
        Tensor::of<std::int8_t>({1, 3}, {5, 1, -128}),
        floats({3}, {0, 0, 1}),
        floats({}, {0.5}),
        floats({3}, {1, 2, 4}),
        {},
        Tensor::of<std::uint8_t>({}, {1}),
        Tensor::of<std::int8_t>({3}, {5, 0, 127})},
       {pair(-64769, -64769), floats({2, 1, 1, 2, 1}, {254, 0, -129539, 1})}},
  });
}

TEST(MicrosoftAttention, RefusesWhatDoesNotFitAndWhatItLeavesOut) {
  const Tensor& x = kInput;
  const Tensor bytes = Tensor::of<std::uint8_t>({1, 1, 3}, {0, 0, 0});
  const Tensor three = kWeights.reshaped({3});
  expect_errors({
      {kAttention,
       1,
       kOneHead,
       {x, kWeights, {}, int32s({1}, {3})},
       "is 3, but must be from 0 to 2"},
      {kAttention, 1, kOneHead, {x, kWeights, {}, int32s({3}, {0, 0, 0})}, "no form of mask"},
      {kAttention, 1, kOneHead, {x, floats({1, 1}, {0})}, "1 columns, which do not split"},
      {kAttention, 1, kOneHead, {x, kWeights, x}, "bias has shape [1, 2, 1]"},
      {kAttention, 1, kOneHead, {x, kWeights, {}, {}, x}, "past has shape [1, 2, 1]"},
      {kAttention, 1, {{"num_heads", 0}}, {x, kWeights}, "'num_heads' is 0"},
      {kAttention,
       1,
       {{"num_heads", 1}, {"qkv_hidden_sizes", Ints{1, 2, 1}}},
       {x, kWeights},
       "the first two are equal"},
      {kAttention, 1, {{"num_heads", 1}, {"do_rotary", 1}}, {x, kWeights}, "is not supported"},
      {kMultiHead, 1, kOneHead, {x}, "which 3 heads cannot share"},
      {kQuantized,
       1,
       kOneHead,
       {bytes.reshaped({1, 3, 1}), bytes.reshaped({1, 3}), three, three, three},
       "input_scale"},
  });
}

}  // namespace
}  // namespace samebit::testing
