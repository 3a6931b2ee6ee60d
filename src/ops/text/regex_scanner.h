// Reads the parts of a regular expression that stand for one character: literals, escapes and
// classes. regex_parser.cc builds the rest of the grammar on it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "ops/text/unicode.h"

namespace samebit::ops {

class RegexScanner {
 public:
  explicit RegexScanner(std::string_view pattern);

  bool at_end() const { return position_ == text_.size(); }
  std::u32string_view rest() const { return std::u32string_view(text_).substr(position_); }
  void skip(std::size_t count) { position_ += count; }
  /// Skips `prefix` if it comes next.
  bool accept(std::u32string_view prefix);
  /// Throws at the end of the pattern.
  char32_t take();

  /// Reads a literal, an escape or a class in brackets.
  CharacterSet take_set(bool ignores_case);
  static CharacterSet literal(char32_t code, bool ignores_case);

  /// Throws, and says how far the pattern had been read.
  [[noreturn]] void reject(std::string_view fault, ErrorCode code = ErrorCode::kInvalidModel) const;

 private:
  char32_t take_character();
  char32_t take_hexadecimal();
  CharacterSet take_brackets(bool ignores_case);
  /// These give nothing, and stay in place, if something else comes next.
  std::optional<CharacterSet> take_class_escape(bool ignores_case);
  std::optional<CharacterSet> take_posix_class(bool ignores_case);
  CharacterSet category_named(const std::string& name) const;

  std::u32string text_;
  std::size_t position_ = 0;
};

}  // namespace samebit::ops
