#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(HyperConnections, MixBranchesWhetherTheyHaveAnAxisOrNot) {
  const std::string norm = "com.microsoft.BranchwiseRMSNorm";
  const std::string before = "com.microsoft.HyperConnectionPreMix";
  const std::string after = "com.microsoft.HyperConnectionPostMix";
  const Tensor flat = floats({1, 4}, {1, 7, 5, 5});
  const Tensor split = flat.reshaped({1, 2, 2});
  const Tensor gates = floats({1, 2}, {1, 10});
  const Tensor block = floats({1, 2}, {100, 200});
  const Attributes two = {{"num_branches", 2}};
  expect_outputs({
      {norm, 1, {{"epsilon", 39.0F}}, {split}, {floats({1, 2, 2}, {0.125, 0.875, 0.625, 0.625})}},
      {norm,
       1,
       {{"epsilon", 39.0F}, {"num_branches", 2}},
       {flat, floats({4}, {8, 8, 16, 24})},
       {floats({1, 4}, {1, 7, 10, 15})}},
      {before, 1, {{"reduction_scale", 2.0F}}, {split, gates}, {floats({1, 2}, {102, 114})}},
      {before, 1, two, {flat, flat}, {floats({1, 2}, {26, 74})}},
      {after, 1, two, {flat, block, gates}, {floats({1, 4}, {101, 207, 1005, 2005})}},
      {after,
       1,
       {},
       {split, block, gates, floats({1, 2, 2}, {0, 2, 1, 0})},
       {floats({1, 2, 2}, {105, 205, 1002, 2014})}},
  });
  expect_errors({
      {norm, 1, {{"num_branches", 3}}, {flat}, "does not fit a num_branches of 3"},
      {norm, 1, two, {flat, floats({3}, {1, 1, 1})}, "the scale has shape [3]"},
      {before, 1, two, {flat, floats({1, 1}, {1})}, "pre_mix has shape [1, 1]"},
  });
}

}  // namespace
}  // namespace samebit::testing
