#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(WordConvEmbedding, TakesTheLargestWindowWithinEachWord) {
  const std::string name = "com.microsoft.WordConvEmbedding";
  const Tensor weights = floats({1, 1, 2, 1}, {1, -1});
  const Tensor bias = floats({1}, {-1});
  const Tensor table = floats({3, 1}, {0, 1, 2});
  // Before tanh, the windows give -2 and 0; -2 alone; and 1, which takes in the padding.
  const Tensor words = int32s({4, 3}, {1, 2, 1, 1, 2, 0, 2, 0, 0, 0, 0, 0});
  expect_outputs({
      {name,
       1,
       {},
       {words, weights, bias, table},
       {floats({4, 1}, {0, -0.9640276F, 0.7615942F, 0})},
       1e-6},
  });
  expect_errors({
      {name, 1, {}, {int32s({1, 2}, {1, 3}), weights, bias, table}, "character 3 is out of range"},
      {name, 1, {}, {int32s({1, 1}, {1}), weights, bias, table}, "does not fit words of 1"},
      {name, 1, {{"embedding_size", 2}}, {words, weights, bias, table}, "W has shape [1, 1, 2, 1]"},
  });
}

}  // namespace
}  // namespace samebit::testing
