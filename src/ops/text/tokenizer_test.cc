#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr const char* kTokenizer = "com.microsoft.Tokenizer";

Attributes tokenizing(const std::string& name, Attribute rule, std::int64_t shortest = 1,
                      std::int64_t mark = 0) {
  return {{name, std::move(rule)}, {"mincharnum", shortest}, {"mark", mark}, {"pad_value", "#"}};
}

OperatorCase tokenized(Attributes attributes, const std::string& text,
                       const std::vector<std::string>& tokens) {
  return {kTokenizer,
          1,
          std::move(attributes),
          {strings({1}, {text})},
          {strings({1, std::ssize(tokens)}, tokens)}};
}

TEST(Tokenizer, TakesTheLongestOfTheLeftmostMatches) {
  expect_outputs({
      tokenized(tokenizing("tokenexp", R"(\b\w\w+\b)"), "a red, red_1 x", {"red", "red_1"}),
      tokenized(tokenizing("tokenexp", "a|ab|bcd"), "abcd", {"ab"}),
      tokenized(tokenizing("tokenexp", "abcd|bc"), "abcd abce", {"abcd", "bc"}),
      tokenized(tokenizing("tokenexp", "^a"), "aa", {"a"}),
      tokenized(tokenizing("tokenexp", "x*"), "axxbx", {"xx", "x"}),
      tokenized(tokenizing("tokenexp", "ab|bcd", 3), "abcd", {"bcd"}),
      tokenized(tokenizing("tokenexp", "."), "ü\n語", {"ü", "\n", "語"}),
  });
}

TEST(Tokenizer, SplitsAtEachSeparatorInTurn) {
  using Texts = std::vector<std::string>;
  expect_outputs({
      tokenized(tokenizing("separators", Texts{" ", "^a"}), " ab  aac ", {"b", "ac"}),
      tokenized(tokenizing("separators", Texts{",+"}, 2), "ü,,üü,abc", {"üü", "abc"}),
      tokenized(tokenizing("separators", Texts{""}), "a b", {"a", " ", "b"}),
  });
}

TEST(Tokenizer, MarksAndThenPadsEachRow) {
  const Attributes marking = tokenizing("tokenexp", "[a-z]", 1, 1);
  expect_outputs({
      {kTokenizer,
       1,
       marking,
       {strings({2, 1}, {"a", ""})},
       {strings({2, 1, 3}, {"\x02", "a", "\x03", "\x02", "\x03", "#"})}},
      tokenized(marking, "1", {}),
      {kTokenizer, 1, marking, {strings({2, 0}, {})}, {strings({2, 0}, {})}},
  });
}

TEST(Tokenizer, RefusesBadRulesAndTextsAndBoundsItsWork) {
  const Tensor text = strings({1}, {"a"});
  expect_errors({
      {kTokenizer,
       1,
       tokenizing("tokenexp", ""),
       {text},
       "'separators' and 'tokenexp' is required"},
      {kTokenizer, 1, tokenizing("tokenexp", ".", 2), {text}, "each token is one character"},
      {kTokenizer, 1, tokenizing("tokenexp", "a"), {strings({1}, {"\xFF"})}, "UTF-8"},
      // Each search reads to the end in the hope of a 'b'.
      {kTokenizer,
       1,
       tokenizing("tokenexp", "a|a*b"),
       {strings({1}, {std::string(20000, 'a')})},
       "regex_work"},
  });
}

}  // namespace
}  // namespace samebit::testing
