#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

const std::string kDeltaNet = "com.microsoft.GatedDeltaNet";

TEST(GatedDeltaNet, KeepsAStateWithARowForEachElementOfAValue) {
  // The key finds 1 and 3, so the token writes (5 - 1) / 2 and (9 - 3) / 2.
  const Tensor state = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor next = floats({1, 1, 2, 2}, {3, 2, 6, 4});
  const Tensor decay = floats({1, 1}, {0});
  expect_outputs({
      {kDeltaNet,
       1,
       {{"scale", 1.0F}, {"state_update_capacity", 1}},
       {floats({1, 1, 2}, {1, 1}),
        floats({1, 1, 2}, {1, 0}),
        floats({1, 1, 2}, {5, 9}),
        {},
        decay,
        floats({1, 1}, {0.5}),
        state,
        {},
        {},
        int32s({1}, {1})},
       {floats({1, 1, 2}, {5, 10}), next, floats({1, 5}, {1, 1, 0, 2, 3})}},
      {kDeltaNet,
       1,
       {{"scale", 2.0F}, {"qk_l2_norm", 1}, {"beta_activation", "sigmoid"}},
       {floats({1, 6}, {0, 4, 8, 0, 5, 9}), {}, {}, {}, decay, floats({1, 1}, {0}), state},
       {floats({1, 1, 2}, {4, 8}), next}},
  });
}

TEST(GatedDeltaNet, DecaysPackedSequencesByEachGate) {
  const Tensor ones = floats({2, 1, 1}, {1, 1});
  const auto starting = [&](const Tensor& starts) {
    return std::vector<Tensor>{ones,
                               ones,
                               ones,
                               starts,
                               floats({2, 1}, {-1, -1}),
                               {},
                               floats({2, 1, 1, 1}, {4, 8}),
                               floats({1}, {0}),
                               floats({1}, {1})};
  };
  const auto gate = [](const std::string& name) {
    return Attributes{
        {"update_rule", "gated"}, {"gate_activation", name}, {"gate_lower_bound", -2.0F}};
  };
  const Tensor apart = int32s({3}, {0, 1, 2});
  // exp(-softplus(0)) is 1 / 2, and exp(-2 * sigmoid(0)) is 1 / e.
  expect_outputs({
      {kDeltaNet, 1, gate("softplus"), starting(apart), {floats({2, 1, 1}, {3, 5})}, 1e-6},
      {kDeltaNet,
       1,
       gate("softplus"),
       starting(int32s({3}, {0, 0, 2})),
       {floats({2, 1, 1}, {5, 3.5}), floats({2, 1, 1, 1}, {4, 3.5})},
       1e-6},
      {kDeltaNet,
       1,
       gate("kda"),
       starting(apart),
       {floats({2, 1, 1}, {2.4715178F, 3.9430355F})},
       1e-6},
  });
  expect_errors({
      {kDeltaNet, 1, gate("none"), starting(int32s({3}, {0, 1, 3})),
       "must run from 0 to the 2 tokens"},
      {kDeltaNet, 1, gate("none"), starting(int32s({2}, {0, 2})),
       "initial_state has shape [2, 1, 1, 1]"},
      {kDeltaNet, 1, {}, starting(apart), "this update_rule needs beta"},
      {kDeltaNet,
       1,
       {{"update_rule", "linear"}},
       {ones, ones, ones},
       "need cu_seqlens or initial_state"},
  });
}

}  // namespace
}  // namespace samebit::testing
