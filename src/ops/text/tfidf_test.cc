#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr const char* kName = "TfIdfVectorizer";

/// The pool is (1), (2) and (1, 2), in the columns 2, 0 and 1.
Attributes pool(const Attributes& changes = {}) {
  Attributes attributes = {{"mode", "TF"},
                           {"min_gram_length", 1},
                           {"max_gram_length", 2},
                           {"max_skip_count", 0},
                           {"pool_int64s", Ints{1, 2, 1, 2}},
                           {"ngram_counts", Ints{0, 2}},
                           {"ngram_indexes", Ints{2, 0, 1}},
                           {"weights", std::vector<float>{10, 20, 30}}};
  for (const auto& [name, value] : changes) {
    attributes.set(name, value);
  }
  return attributes;
}

TEST(TfIdfVectorizer, CountsGramsWithinEachRow) {
  const Tensor input = list({1, 1, 2, 9, 2});
  const Attributes text = pool(
      {{"pool_int64s", Ints{}}, {"pool_strings", std::vector<std::string>{"a", "b", "a", "b"}}});
  expect_outputs({
      {kName, 9, pool(), {input}, {floats({3}, {2, 1, 2})}},
      {kName, 9, pool({{"max_skip_count", 1}}), {input}, {floats({3}, {2, 2, 2})}},
      {kName,
       9,
       pool({{"max_skip_count", std::numeric_limits<std::int64_t>::max()}}),
       {input},
       {floats({3}, {2, 4, 2})}},
      {kName, 9, pool({{"min_gram_length", 2}}), {input}, {floats({3}, {0, 1, 0})}},
      {kName, 9, pool({{"max_gram_length", 1}}), {input}, {floats({3}, {2, 0, 2})}},
      {kName, 9, pool(), {int32s({2, 1}, {1, 2})}, {floats({2, 3}, {0, 0, 1, 1, 0, 0})}},
      {kName, 9, pool(), {list({})}, {floats({3}, {0, 0, 0})}},
      {kName, 9, pool(), {int64s({}, {2})}, {floats({3}, {1, 0, 0})}},
      {kName, 9, pool({{"ngram_indexes", Ints{2, 0, 1, 3}}}), {input}, {floats({4}, {2, 1, 2, 0})}},
      {kName, 9, text, {strings({2}, {"a", "b"})}, {floats({3}, {1, 1, 1})}},
  });
}

TEST(TfIdfVectorizer, TakesWeightsInTheOrderOfThePool) {
  expect_outputs({
      {kName, 9, pool({{"mode", "IDF"}}), {list({1, 1, 2})}, {floats({3}, {20, 30, 10})}},
      {kName, 9, pool({{"mode", "TFIDF"}}), {list({1, 1, 2})}, {floats({3}, {20, 30, 20})}},
  });
}

TEST(TfIdfVectorizer, RefusesAPoolThatDoesNotAddUp) {
  expect_errors({
      {kName,
       9,
       pool({{"ngram_counts", Ints{0, 1}}}),
       {list({})},
       "2-grams cannot lie from 1 up to 4"},
      {kName,
       9,
       pool({{"ngram_counts", Ints{0, 5}}}),
       {list({})},
       "1-grams cannot lie from 0 up to 5"},
      {kName, 9, pool({{"ngram_indexes", Ints{0}}}), {list({})}, "has length 1, but needs 3"},
      {kName, 9, pool({{"ngram_indexes", Ints{0, 1, -1}}}), {list({})}, "cannot hold -1"},
      {kName, 9, pool({{"min_gram_length", 3}}), {list({})}, "is 2, but must be at least 3"},
      {kName, 9, pool(), {strings({1}, {"a"})}, "input 0 is string"},
  });
}

}  // namespace
}  // namespace samebit::testing
