#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(NGramRepeatBlock, BansTheTokensThatWouldRepeatAGram) {
  const std::string name = "com.microsoft.NGramRepeatBlock";
  const Tensor tokens = int64s({1, 4}, {1, 2, 0, 1});
  const Tensor scores = floats({1, 4}, {5, 6, 7, 8});
  expect_outputs({
      {name, 1, {{"ngram_size", 2}}, {tokens, scores}, {floats({1, 4}, {5, 6, -kInfinity, 8})}},
      {name,
       1,
       {{"ngram_size", 1}},
       {tokens, scores},
       {floats({1, 4}, {-kInfinity, -kInfinity, -kInfinity, 8})}},
      {name, 1, {{"ngram_size", 5}}, {tokens, scores}, {scores}},
  });
  expect_errors({
      {name, 1, {{"ngram_size", 1}}, {int64s({1, 1}, {-1}), scores}, "token -1 is out of range"},
  });
}

TEST(BifurcationDetector, AcceptsPredictionsUpToTheFirstThatLeavesTheSource) {
  const std::string name = "com.microsoft.BifurcationDetector";
  const Tensor source = list({1, 5, 3, 5, 6});
  expect_outputs({
      {name,
       1,
       {},
       {source, list({1}), list({1}), list({5, 9, 0, 0, 0})},
       {list({1, 5, 9}), list({-1})}},
      // The source has 5 twice, but 3, 5 only once.
      {name, 1, {}, {source, list({3, 5}), list({0})}, {list({3, 5}), list({4})}},
      {name,
       1,
       {{"max_ngram_size", 1}},
       {source, list({3, 5}), list({0})},
       {list({3, 5}), list({-1})}},
  });
  expect_errors({
      {name, 1, {}, {source, list({1}), list({1}), list({5})}, "'pred_tokens' has 1 tokens"},
  });
}

}  // namespace
}  // namespace samebit::testing
