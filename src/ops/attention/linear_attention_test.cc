#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Attributes rule(const std::string& name) {
  return {{"q_num_heads", 1}, {"kv_num_heads", 1}, {"update_rule", name}};
}

Tensor two_steps(float first, float second) {
  return floats({1, 2, 1}, {first, second});
}

Tensor state(float element) {
  return floats({1, 1, 1, 1}, {element});
}

TEST(LinearAttention, FollowsEachUpdateRule) {
  const Tensor query = two_steps(1, 2);
  const Tensor key = two_steps(2, 1);
  const Tensor value = two_steps(3, 4);
  const Tensor decay = two_steps(0, -kInfinity);
  const Tensor beta = two_steps(0.5, 0.25);
  const Tensor none = floats({1, 0, 1}, {});
  expect_outputs({
      {"LinearAttention", 27, rule("linear"), {query, key, value}, {two_steps(6, 20), state(10)}},
      {"LinearAttention",
       27,
       rule("gated"),
       {query, key, value, state(1), decay},
       {two_steps(7, 8), state(4)}},
      {"LinearAttention",
       27,
       rule("delta"),
       {query, key, value, state(1), {}, beta},
       {two_steps(2, 5), state(2.5)}},
      {"LinearAttention",
       27,
       rule("gated_delta"),
       {query, key, value, state(1), decay, beta},
       {two_steps(2, 2), state(1)}},
      {"LinearAttention", 27, rule("linear"), {none, none, none, state(5)}, {none, state(5)}},
      // Two value heads share one query and one key, and every state is an output.
      {"LinearAttention",
       29,
       {{"q_num_heads", 1}, {"kv_num_heads", 1}, {"v_num_heads", 2}, {"update_rule", "linear"}},
       {query, key, floats({1, 2, 2}, {3, 30, 4, 40})},
       {floats({1, 2, 2}, {6, 60, 20, 200}), floats({1, 2, 1, 1}, {10, 100}),
        floats({1, 2, 2, 1, 1}, {6, 60, 10, 100})}},
      // Two query heads read one state, whose second row alone is forgotten.
      {"LinearAttention",
       27,
       {{"q_num_heads", 2}, {"kv_num_heads", 1}, {"update_rule", "gated"}, {"scale", 2.0F}},
       {floats({1, 1, 4}, {1, 0, 0, 1}), floats({1, 1, 2}, {1, 2}), floats({1, 1, 1}, {3}),
        floats({1, 1, 2, 1}, {10, 20}), floats({1, 1, 2}, {0, -kInfinity})},
       {floats({1, 1, 2}, {26, 12}), floats({1, 1, 2, 1}, {13, 6})}},
  });
}

TEST(LinearAttention, SharesAQueryAndAKeyAmongStatesInItsMicrosoftForm) {
  const std::string name = "com.microsoft.LinearAttention";
  const std::vector<Tensor> inputs = {two_steps(1, 2), two_steps(2, 1),
                                      floats({1, 2, 2}, {3, 1, 4, 5})};
  Attributes attributes = rule("linear");
  attributes.set("kv_num_heads", 2);
  expect_outputs({{name,
                   1,
                   attributes,
                   inputs,
                   {floats({1, 2, 2}, {6, 2, 20, 14}), floats({1, 2, 1, 1}, {10, 7})}}});
  attributes.set("state_window", 2);
  expect_errors({{name, 1, attributes, inputs, "'state_window' is 2"}});
}

TEST(LinearAttention, RefusesInputsThatDoNotFitItsRule) {
  const Tensor x = two_steps(0, 0);
  const Tensor one = floats({1, 1, 1}, {0});
  expect_errors({
      {"LinearAttention", 27, rule("gated"), {x, x, x}, "this update_rule needs decay"},
      {"LinearAttention", 27, rule("linear"), {x, x, x, {}, {}, x}, "takes no beta"},
      {"LinearAttention", 27, rule("gated"), {x, x, x, {}, one}, "decay has shape [1, 1, 1]"},
      {"LinearAttention", 27, rule("linear"), {x, one, one}, "query has 2 tokens, but key has 1"},
      {"LinearAttention", 27, rule("linear"), {x, x, x, x}, "past_state has shape [1, 2, 1]"},
  });
}

}  // namespace
}  // namespace samebit::testing
