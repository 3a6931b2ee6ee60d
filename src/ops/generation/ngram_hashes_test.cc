#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(NGramHashMapping, HashesEachRunUpToItsSequencesStart) {
  const std::string name = "com.microsoft.NGramHashMapping";
  const Attributes runs = {{"max_ngram_size", 3}, {"n_head_per_ngram", 1}, {"pad_id", 9}};
  Attributes resetting = runs;
  resetting.set("reset_on_eos", 1);
  // With these, a mixture's hexadecimal digits are its tokens.
  const Tensor multipliers = list({1, 0x10, 0x100});
  const Tensor sizes = list({0x1000, 0x1000});
  const Tensor tokens = int64s({1, 3}, {1, 2, 3});
  expect_outputs({
      {name,
       1,
       runs,
       {tokens, multipliers, sizes},
       {int64s({1, 3, 2}, {0x91, 0x991, 0x12, 0x912, 0x23, 0x123}), int64s({1, 2}, {2, 3})}},
      {name,
       1,
       resetting,
       {tokens, multipliers, sizes, int64s({1, 2}, {4, 5}), {}, list({2})},
       {int64s({1, 3, 2}, {0x51, 0x451, 0x12, 0x512, 0x23, 0x223})}},
      {name,
       1,
       runs,
       {int64s({1, 1}, {-1}), list({3, 0, 0}), list({5, 7}), {}, list({0, 100})},
       {int64s({1, 1, 2}, {2, 104})}},
      {"com.microsoft.VarlenNGramHashMapping",
       1,
       runs,
       {list({1, 2, 3}),
        multipliers,
        sizes,
        int32s({3}, {0, 1, 3}),
        {},
        {},
        {},
        int32s({3}, {0, 0, 1})},
       {int64s({3, 2}, {0x91, 0x991, 0x92, 0x992, 0x93, 0x993}), int64s({2, 2}, {9, 1, 2, 3}),
        int32s({2, 2}, {0, 0, 0, 1})}},
  });
  expect_errors({
      {name, 1, runs, {tokens, multipliers, list({5, 0})}, "vocab_sizes holds 0"},
      {name, 1, runs, {tokens, sizes, sizes}, "multipliers has shape [2]"},
  });
}

}  // namespace
}  // namespace samebit::testing
