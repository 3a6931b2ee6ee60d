#include <utility>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

const std::string kGreedy = "com.microsoft.GreedySearch";
const std::string kBeams = "com.microsoft.BeamSearch";

Tensor count(std::int32_t value) {
  return int32s({1}, {value});
}

/// A subgraph whose logits are the logarithms of a table's row for the last token. Token 0 is the
/// end. 2 is likeliest after 1, but 1, 3, 0 is likelier than any longer sequence through 2.
Subgraph table_model(const std::vector<ValueInfo>& inputs, const std::string& tokens,
                     bool gives_states = false) {
  const Tensor table = floats({4, 4}, {0.25, 0.25, 0.25, 0.25, 0.0625, 0.0625, 0.5, 0.375, 0.125,
                                       0.375, 0.25, 0.25, 0.8125, 0.0625, 0.0625, 0.0625});
  GraphBuilder builder;
  for (const ValueInfo& input : inputs) {
    builder.add_input(input);
  }
  const int opset = Sketch::kDefaultOpset;
  builder.add_node({"Constant", {}, {"table"}, {{"value", table}}, opset});
  builder.add_node({"Gather", {"table", tokens}, {"shares"}, {}, opset});
  builder.add_node({"Log", {"shares"}, {"logits"}, {}, opset});
  builder.add_output({"logits"});
  if (gives_states) {
    builder.add_output({"shares"});
  }
  return std::move(builder).finish_subgraph();
}

ValueInfo integers_named(const std::string& name) {
  return {name, Type::tensor(ElementType::kInt32)};
}

Attributes table_decoder(Attributes attributes = {}) {
  attributes.set("decoder", table_model({integers_named("tokens"), integers_named("positions"),
                                         integers_named("mask")},
                                        "tokens"));
  attributes.set("eos_token_id", 0);
  attributes.set("pad_token_id", -1);
  return attributes;
}

TEST(GreedySearch, TakesTheLikeliestTokenThatItsRulesLeave) {
  const Tensor prompts = int32s({2, 1}, {1, 3});
  const auto found = [](const std::vector<std::int32_t>& tokens) {
    return std::vector{int32s({2, 4}, tokens)};
  };
  expect_outputs({
      {kGreedy, 1, table_decoder(), {prompts, count(4)}, found({1, 2, 1, 2, 3, -1, -1, -1})},
      {kGreedy, 1, table_decoder(), {prompts, count(4), count(2)}, found({1, 2, 1, 2, 3, 1, 2, 1})},
      {kGreedy,
       1,
       table_decoder({{"no_repeat_ngram_size", 2}}),
       {prompts, count(4)},
       found({1, 2, 1, 3, 3, -1, -1, -1})},
      {kGreedy,
       1,
       table_decoder(),
       {prompts, count(4), {}, floats({1}, {2})},
       found({1, 2, 3, -1, 3, -1, -1, -1})},
      {kGreedy,
       1,
       table_decoder(),
       {prompts, count(4), {}, {}, int32s({4}, {1, 1, 0, 1})},
       found({1, 3, -1, -1, 3, -1, -1, -1})},
      {kGreedy,
       1,
       table_decoder(),
       {prompts, count(4), {}, {}, {}, int32s({2, 4}, {0, 1, 0, 0, 0, 0, 1, 0})},
       found({1, 1, 2, 1, 3, 2, 1, 2})},
      {"com.microsoft.Sampling",
       1,
       table_decoder({{"top_p", 0.3F}}),
       {prompts, count(4)},
       found({1, 2, 1, 2, 3, -1, -1, -1})},
      {"com.microsoft.Sampling",
       1,
       table_decoder({{"top_p", 0.01F}, {"presence_penalty", 9.0F}}),
       {prompts, count(4), {}, {}, {}, {}, {}, int32s({2, 4}, {0, 0, 1, 0, 1, 0, 0, 0}), count(7)},
       found({1, 3, -1, -1, 3, 1, 2, 1})},
  });
  expect_errors({
      {kGreedy, 1, table_decoder(), {prompts, count(1)}, "as long as max_length, which is 1"},
      {kGreedy,
       1,
       table_decoder(),
       {prompts, count(4), {}, {}, count(1)},
       "vocab_mask has shape [1]"},
      {kGreedy, 1, table_decoder(), {prompts, count(4), {}, floats({1}, {0})}, "must be positive"},
      {kGreedy,
       1,
       table_decoder({{"vocab_size", 5}}),
       {prompts, count(4)},
       "there are logits for 4 tokens"},
  });
}

TEST(Sampling, KeepsTheTokensThatMakeUpItsShare) {
  // After token 0, each of the four has a quarter.
  const auto filtered = [](Attributes attributes, std::int64_t kept) {
    attributes.set("filter_value", -1000.0F);
    Sketch sketch;
    sketch.output(sketch.node_with_outputs(
        2, "com.microsoft.Sampling", {sketch.input(int32s({1, 1}, {0})), sketch.input(count(2))},
        table_decoder(std::move(attributes)))[1]);
    std::vector<float> scores(kept, -1.3862944F);
    scores.resize(4, -1000);
    return same_tensor(run_everywhere(sketch)[0].tensor(), floats({1, 4}, scores), 1e-6);
  };
  EXPECT_TRUE(filtered({}, 1));
  EXPECT_TRUE(filtered({{"top_p", 0.5F}}, 2));
  EXPECT_TRUE(filtered({{"top_p", 0.5F}, {"custom", 1}}, 3));
  EXPECT_TRUE(filtered({{"top_p", 0.25F}, {"min_tokens_to_keep", 3}}, 3));
  EXPECT_TRUE(filtered({{"top_p", 1.0F}}, 4));
}

TEST(BeamSearch, FindsWhatAGreedySearchMisses) {
  const auto inputs = [](std::int32_t beams, float penalty) {
    return std::vector<Tensor>{int32s({1, 1}, {1}), count(3), {},
                               count(beams),        count(2), floats({1}, {penalty})};
  };
  const Tensor best = int32s({1, 2, 3}, {1, 3, -1, 1, 2, 1});
  // The logarithms of 0.375 * 0.8125 and of 0.5 * 0.375. The end token adds nothing to a length.
  constexpr float kEnded = -1.1884686F;
  constexpr float kCutOff = -1.6739764F;
  expect_outputs({
      {kBeams, 1, table_decoder(), inputs(2, 0), {best, floats({1, 2}, {kEnded, kCutOff})}, 1e-6},
      {kBeams,
       1,
       table_decoder(),
       inputs(2, 1),
       {int32s({1, 2, 3}, {1, 2, 1, 1, 3, -1}), floats({1, 2}, {kCutOff / 3, kEnded / 2})},
       1e-6},
  });
  expect_errors({
      {kBeams, 1, table_decoder(), inputs(1, 1), "num_return_sequences is 2, but num_beams is 1"},
      {kBeams, 1, table_decoder({{"model_type", 1}}), inputs(2, 1),
       "attribute 'encoder' is required"},
  });

  Attributes whisper = table_decoder({{"decoder_start_token_id", 1}, {"no_speech_token_id", 2}});
  whisper.set("encoder", table_model({{"sound", Type::tensor(ElementType::kFloat32)},
                                      integers_named("tokens")},
                                     "tokens", true));
  whisper.set("decoder", table_model({integers_named("tokens")}, "tokens"));
  std::vector<Tensor> heard = inputs(2, 0);
  heard[0] = floats({1, 1, 1}, {0});
  expect_outputs({{"com.microsoft.WhisperBeamSearch", 1, whisper, heard, {best}}});
}

}  // namespace
}  // namespace samebit::testing
