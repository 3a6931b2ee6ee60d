#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using Words = std::vector<std::string>;

Tensor words(const Words& elements) {
  return strings({std::ssize(elements)}, elements);
}

TEST(StringConcat, Broadcasts) {
  expect_outputs({
      {"StringConcat",
       20,
       {},
       {strings({2, 1}, {"a", "b"}), words({"", "é"})},
       {strings({2, 2}, {"a", "aé", "b", "bé"})}},
      {"StringConcat", 20, {}, {strings({}, {"a"}), words({})}, {words({})}},
  });
}

TEST(StringSplit, PadsThePartsAndCountsThem) {
  expect_outputs({
      {"StringSplit",
       20,
       {{"delimiter", "--"}},
       {words({"a-----", ""})},
       {strings({2, 3}, {"a", "", "-", "", "", ""}), list({3, 1})}},
      {"StringSplit",
       20,
       {},
       {words({"\ta \n b ", " "})},
       {strings({2, 2}, {"a", "b", "", ""}), list({2, 0})}},
      {"StringSplit",
       20,
       {{"maxsplit", 1}},
       {strings({}, {" a  b  c "})},
       {words({"a", "b  c"}), int64s({}, {2})}},
      {"StringSplit",
       20,
       {{"maxsplit", 0}, {"delimiter", ","}},
       {words({"a,b"})},
       {strings({1, 1}, {"a,b"})}},
      {"StringSplit", 20, {}, {words({})}, {strings({0, 0}, {}), list({})}},
  });
}

TEST(StringNormalizer, MapsCaseOneCharacterAtATimeInAnyLocale) {
  expect_outputs({
      {"StringNormalizer",
       10,
       {{"case_change_action", "UPPER"}, {"locale", "tr_TR"}},
       {words({"iß", "ÿāĀǅ", "ᾀ𐐨"})},
       {words({"Iß", "ŸĀĀǄ", "ᾈ𐐀"})}},
      {"StringNormalizer",
       10,
       {{"case_change_action", "LOWER"}},
       {words({"İI", "ΟΔΟΣ", "ẞЖ"})},
       {words({"ii", "οδοσ", "ßж"})}},
  });
}

TEST(StringNormalizer, DropsStopWords) {
  const Tensor input = strings({1, 2}, {"ΟΔΟΣ", "οδος"});
  expect_outputs({
      {"StringNormalizer",
       10,
       {{"stopwords", Words{"οδος"}}, {"is_case_sensitive", 1}},
       {input},
       {strings({1, 1}, {"ΟΔΟΣ"})}},
      {"StringNormalizer", 10, {{"stopwords", Words{"οδος"}}}, {input}, {strings({1, 1}, {""})}},
  });
}

TEST(RegexFullMatch, TestsEachString) {
  expect_outputs({{"RegexFullMatch",
                   20,
                   {{"pattern", "a."}},
                   {words({"aé", "abc"})},
                   {bools({2}, {true, false})}}});
}

TEST(TextOperators, RefuseWhatTheyCannotRead) {
  expect_errors({
      {"StringNormalizer", 10, {}, {strings({2, 1}, {"a", "b"})}, "needs [C] or [1, C]"},
      {"StringNormalizer",
       10,
       {{"case_change_action", "LOWER"}},
       {words({"\xff"})},
       "'\\xff' is not UTF-8"},
      {"RegexFullMatch",
       20,
       {{"pattern", "a("}},
       {words({})},
       "at character 2 of the pattern 'a('"},
      {"RegexFullMatch", 20, {{"pattern", "."}}, {words({"\xc3"})}, "is not UTF-8"},
      {"StringConcat", 20, {}, {words({"a"}), list({1})}, "input 1 is int64, but must be string"},
  });
}

}  // namespace
}  // namespace samebit::testing
