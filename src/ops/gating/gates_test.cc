#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Gates, FollowTheirFormulas) {
  const Tensor ones = floats({1, 2}, {1, 1});
  // With an epsilon of 39, the runs (1, 7) and (5, 5) are both divided by 8.
  const std::vector<Tensor> normalised = {floats({4}, {1, 7, 5, 5}), floats({2}, {2, 4}),
                                          floats({4}, {0, 0, 100, 200})};
  expect_outputs({
      {"com.microsoft.LinearAttentionGate",
       1,
       {},
       {floats({1, 1, 2}, {99, -1}), floats({2}, {1, 1}), floats({2}, {-2, -1}),
        floats({1, 1, 2}, {0, 100})},
       {floats({1, 1, 2}, {-200, -0.6931472F}), floats({1, 1, 2}, {0.5, 1})},
       1e-6},
      {"com.microsoft.GatedRMSNorm",
       1,
       {{"epsilon", 39.0F}},
       normalised,
       {floats({4}, {0, 0, 125, 500})}},
      {"com.microsoft.GatedRMSNorm",
       1,
       {{"epsilon", 39.0F}, {"activation", "sigmoid"}},
       normalised,
       {floats({4}, {0.125, 1.75, 1.25, 2.5})}},
      {"com.microsoft.GatedAdd",
       1,
       {},
       {ones, floats({1, 2}, {2, 4}), floats({1, 1}, {3})},
       {floats({1, 2}, {7, 13})}},
      {"com.microsoft.GatedAdd",
       1,
       {},
       {ones, floats({1, 2}, {2, 4}), ones, floats({2, 1}, {3, -3})},
       {floats({1, 2}, {2, 3})}},
      {"com.microsoft.ScaledSiLU",
       1,
       {{"alpha", 0.5F}},
       {floats({2}, {2, 200})},
       {floats({2}, {0.7310586F, 100})},
       1e-6},
      {"com.microsoft.ScaledSiLU",
       1,
       {{"alpha", 0.5F}},
       {floats({}, {50}), floats({1}, {2})},
       {floats({}, {100})}},
  });
  expect_errors({
      {"com.microsoft.GatedRMSNorm",
       1,
       {},
       {ones, floats({3}, {1, 1, 1}), ones},
       "whose length divides the last axis"},
      {"com.microsoft.LinearAttentionGate", 1, {}, {ones, ones, ones}, "needs the input b", 2},
  });
}

TEST(Gates, EngramGateOpensWhereTheKeyAndTheQueryAgree) {
  // The branches' dot products are 4 and -1, so their gates are sigmoid(2) and sigmoid(-1).
  const Tensor scales = floats({2, 1}, {2, 1});
  expect_outputs({
      {"com.microsoft.EngramGate",
       1,
       {{"epsilon", 0.0F}},
       {floats({1, 1, 2, 1}, {3, 3}), floats({1, 1, 2, 1}, {5, -5}), floats({1, 1, 1}, {10}),
        scales, scales, scales},
       {floats({1, 1, 2, 1}, {8.807971F, 2.689414F}), floats({1, 1, 2, 1}, {2, 1})},
       1e-6},
  });
}

}  // namespace
}  // namespace samebit::testing
