#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

const std::string kName = "com.microsoft.GroupQueryAttention";

Tensor counts(const std::vector<std::int32_t>& elements) {
  return Tensor::of({std::ssize(elements)}, elements);
}

Attributes one_head(Attributes attributes = {}) {
  attributes.set("num_heads", 1);
  attributes.set("kv_num_heads", 1);
  return attributes;
}

/// A prompt of two tokens with equal scores, and with `tensor` as the input at `index`.
std::vector<Tensor> prompt(std::size_t index = 3, const Tensor& tensor = {}) {
  const Tensor zeros = floats({1, 2, 1}, {0, 0});
  std::vector<Tensor> inputs = {zeros,       zeros,      floats({1, 2, 1}, {6, 12}), {}, {},
                                counts({1}), counts({2})};
  inputs.resize(std::max(inputs.size(), index + 1));
  inputs[index] = tensor;
  return inputs;
}

Tensor results(float first, float second) {
  return floats({1, 2, 1}, {first, second});
}

TEST(GroupQueryAttention, AveragesWhatItsWindowBiasAndSinkLeave) {
  expect_outputs({
      {kName, 1, one_head(), prompt(), {results(6, 9)}},
      {kName, 1, one_head({{"causal", 0}}), prompt(), {results(9, 9)}},
      {kName, 1, one_head({{"local_window_size", 1}}), prompt(), {results(6, 12)}},
      {kName, 1, one_head({{"local_window_size", 0}}), prompt(), {results(0, 0)}},
      {kName, 1, one_head({{"smooth_softmax", 1}}), prompt(), {results(3, 6)}, 1e-6},
      {kName, 1, one_head(), prompt(11, floats({1}, {500})), {results(0, 0)}},
      {kName, 1, one_head(), prompt(10, floats({1, 1, 1, 2}, {0, 500})), {results(6, 12)}},
      {kName, 1, one_head(), prompt(5, counts({0})), {results(6, 0)}},
      {kName,
       1,
       one_head({{"qk_output", 1}}),
       prompt(10, floats({1, 1, 1, 2}, {3, 3})),
       {results(6, 9), floats({1, 1, 2, 1}, {0, 0}), floats({1, 1, 2, 1}, {6, 12}),
        floats({1, 1, 2, 2}, {3, 0, 3, 3})}},
      {kName,
       1,
       one_head({{"qk_output", 2}}),
       prompt(),
       {results(6, 9), floats({1, 1, 2, 1}, {0, 0}), floats({1, 1, 2, 1}, {6, 12}),
        floats({1, 1, 2, 2}, {1, 0, 0.5, 0.5})}},
  });
}

TEST(GroupQueryAttention, AppendsAPackedTokenAfterEachSequencesOwnPast) {
  const Tensor past = floats({2, 1, 3, 1}, {2, kNan, kNan, kNan, kNan, kNan});
  expect_outputs({
      {kName,
       1,
       {{"num_heads", 2}, {"kv_num_heads", 1}},
       {floats({2, 1, 4}, {500, -500, 3, 4, 0, 0, 5, 6}),
        {},
        {},
        past,
        past,
        counts({1, 0}),
        counts({2})},
       {floats({2, 1, 2}, {4, 2, 6, 6}), floats({2, 1, 3, 1}, {2, 3, 0, 5, 0, 0}),
        floats({2, 1, 3, 1}, {2, 4, 0, 6, 0, 0})}},
  });
}

TEST(GroupQueryAttention, TurnsKeysBeforeTheyEnterTheCache) {
  const Tensor x = floats({1, 2, 2}, {1, 2, 3, 4});
  const auto turned = [&](const Tensor& positions, const std::vector<float>& keys) {
    return OperatorCase{kName,
                        1,
                        one_head({{"do_rotary", 1}, {"local_window_size", 1}}),
                        {x,
                         x,
                         x,
                         {},
                         {},
                         counts({1}),
                         counts({2}),
                         floats({2, 1}, {1, 0}),
                         floats({2, 1}, {0, 1}),
                         positions},
                        {x, floats({1, 1, 2, 2}, keys)}};
  };
  expect_outputs({turned({}, {1, 2, -4, 3}), turned(int64s({1, 2}, {1, 0}), {-2, 1, 3, 4})});
}

TEST(GroupQueryAttention, NormalisesKeysBeforeTheyEnterTheCache) {
  // The root of 25 + 39 is 8.
  const Tensor x = floats({1, 1, 2}, {1, 7});
  std::vector<Tensor> inputs = {x, x, x, {}, {}, counts({0}), counts({1})};
  inputs.resize(14);
  inputs.insert(inputs.end(), {floats({2}, {1, 1}), floats({2}, {2, 4})});
  expect_outputs({{kName,
                   1,
                   one_head({{"qk_norm_epsilon", 39.0F}}),
                   inputs,
                   {x, floats({1, 1, 1, 2}, {0.25, 3.5})}}});
}

TEST(GroupQueryAttention, DropsAllButTheWindowWhenASlidingCacheIsFull) {
  const Tensor zero = floats({1, 1, 1}, {0});
  const Tensor keys = floats({1, 1, 3, 1}, {0, 0, 0});
  const auto step = [&](std::int32_t total) {
    return std::vector<Tensor>{zero,
                               zero,
                               floats({1, 1, 1}, {8}),
                               keys,
                               floats({1, 1, 3, 1}, {2, 4, 6}),
                               counts({total - 1}),
                               counts({total})};
  };
  const auto sliding = [](int window) {
    return one_head({{"sliding_window_cache", 1}, {"local_window_size", window}});
  };
  expect_outputs({
      {kName,
       1,
       sliding(2),
       step(4),
       {floats({1, 1, 1}, {7}), keys, floats({1, 1, 3, 1}, {6, 8, 0})}},
      {kName,
       1,
       sliding(2),
       step(5),
       {floats({1, 1, 1}, {6}), keys, floats({1, 1, 3, 1}, {2, 4, 8})}},
  });
  expect_errors({{kName, 1, sliding(4), step(5), "room for 3 tokens, but local_window_size is 4"}});
}

TEST(GroupQueryAttention, ReadsEvenItsNewTokenThroughAQuantizedCache) {
  const Tensor x = floats({1, 1, 3}, {1.25, -100, 3});
  const auto scaled_by = [&](const Tensor& scales) {
    return std::vector<Tensor>{x,  x,  x,  {}, {}, counts({0}), counts({1}),
                               {}, {}, {}, {}, {}, scales,      scales};
  };
  const auto quantized = [](int bits, const std::string& kind) {
    return one_head({{"kv_cache_bit_width", bits}, {"k_quant_type", kind}, {"v_quant_type", kind}});
  };
  expect_outputs({
      {kName,
       1,
       quantized(8, "PER_TENSOR"),
       scaled_by(floats({1}, {0.5})),
       {floats({1, 1, 3}, {1, -64, 3}), int8s({1, 1, 1, 3}, {2, -128, 6})}},
      {kName,
       1,
       quantized(4, "PER_CHANNEL"),
       scaled_by(floats({3}, {0.25, 1, 2})),
       {floats({1, 1, 3}, {1.25, -8, 4}), uint8s({1, 1, 1, 2}, {0x0D, 0x0A})}},
  });
  expect_errors({{kName, 1, quantized(8, "PER_CHANNEL"), scaled_by(floats({1}, {1})),
                  "must have 3 elements"}});
}

TEST(GroupQueryAttention, RefusesWrongLengthsAndInputsThatLackTheirPartners) {
  const Tensor one = floats({1}, {1});
  expect_errors({
      {kName, 1, one_head(), prompt(5, counts({2})),
       "seqlens_k[0] is 2, but total_sequence_length is 2"},
      {kName, 1, one_head(), prompt(5, counts({1, 1})), "seqlens_k has shape [2]"},
      {kName, 1, one_head(), prompt(6, counts({1})), "but there are 2 new tokens"},
      {kName, 1, one_head(), prompt(16, counts({1})), "needs 1 past tokens, but past_key holds 0"},
      {kName, 1, one_head(), prompt(16, counts({3})), "element 0 of query_seqlens is 3"},
      {kName, 1, one_head(), prompt(2, {}), "key and value must be given together"},
      {kName, 1, one_head({{"do_rotary", 1}}), prompt(), "do_rotary needs cos_cache"},
      {kName, 1, one_head({{"k_quant_type", "PER_TENSOR"}}), prompt(12, one),
       "a quantized cache needs"},
      {kName, 1, one_head(), prompt(14, one), "k_norm_weight must be given together"},
      {kName, 1, one_head({{"sliding_window_cache", 1}}), prompt(),
       "needs a positive local_window_size"},
  });
}

}  // namespace
}  // namespace samebit::testing
