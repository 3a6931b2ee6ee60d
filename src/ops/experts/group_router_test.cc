#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(MoEGroupRouter, ChoosesOnlyInTheBestGroups) {
  const std::string name = "com.microsoft.MoEGroupRouter";
  // The first group has the best expert, but the second has the best two.
  const std::vector<Tensor> inputs = {floats({1, 1, 4}, {100, -200, 0, 100}),
                                      floats({4}, {0.25, 0, 0, 0})};
  expect_outputs({
      {name,
       1,
       {{"top_k", 1}, {"n_group", 2}, {"router_sentinel", -9.0F}},
       inputs,
       {floats({1, 4}, {-9, -9, -9, 0}), floats({1, 4}, {1.25, 0, 0.5, 1}),
        floats({1, 4}, {1, 0, 0.5, 1})}},
      {name,
       1,
       {{"top_k", 2}, {"n_group", 2}, {"group_topk", 1}},
       inputs,
       {floats({1, 4}, {0, -46.0517F, -10000, -10000})},
       1e-6},
  });
  expect_errors(
      {{name, 1, {{"top_k", 3}, {"n_group", 2}}, inputs, "of which 1 have 3 experts to choose"}});
}

}  // namespace
}  // namespace samebit::testing
