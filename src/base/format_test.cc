#include "base/format.h"

#include <gtest/gtest.h>

#include "base/type_set.h"
#include "samebit/tensor.h"

namespace samebit {
namespace {

TEST(Escaped, KeepsPrintableTextInAnyScript) {
  for (const std::string_view text : {"", "fc1/weight:0 ~", "\u00e9\u4e2d\U0001F600"}) {
    EXPECT_EQ(escaped(text), text);
  }
}

TEST(Escaped, SpellsOutWhatCouldMisleadATerminal) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\x1b[2J\n\x7f", R"(\x1b[2J\x0a\x7f)"},
      {std::string("a\0z", 3), R"(a\x00z)"},
      {"\xc2\x9b", R"(\xc2\x9b)"},                    // A C1 control.
      {{'\xe2', '\x80', '\xae'}, R"(\xe2\x80\xae)"},  // Right-to-left override.
      {"\xc0\xaf", R"(\xc0\xaf)"},                    // An overlong slash.
      {"\xe0\x80\xaf", R"(\xe0\x80\xaf)"},            // The same in three bytes.
      {"\xed\xa0\x80", R"(\xed\xa0\x80)"},            // A surrogate.
      {"\xf4\x90\x80\x80", R"(\xf4\x90\x80\x80)"},    // Beyond U+10FFFF.
      {"\xe4\xb8", R"(\xe4\xb8)"},                    // Cut short.
      {"\xe4xy", R"(\xe4xy)"},                        // No continuation.
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(escaped(text), expected);
  }
  EXPECT_EQ(quote("a\tb"), R"('a\x09b')");
}

TEST(Message, PrintsTheLibrarysOwnTypes) {
  EXPECT_EQ(message("{} {} {}", ElementType::kBool, Shape{2, 3}, Tensor(ElementType::kInt8, {})),
            "bool [2, 3] int8[]");
  EXPECT_EQ(message("{}", kIndexTypes | TypeSet{ElementType::kBool}), "int32, int64 or bool");
}

TEST(Fail, ThrowsItsCodeAndMessage) {
  try {
    fail(ErrorCode::kIo, "{} of {}", 1, "{}");
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kIo);
    EXPECT_STREQ(error.what(), "1 of {}");
  }
}

}  // namespace
}  // namespace samebit
