#include "ops/text/regex_scanner.h"

#include <array>
#include <utility>

#include "base/format.h"

namespace samebit::ops {
namespace {

using namespace std::string_view_literals;

struct NamedClass {
  std::u32string_view name;
  /// The first and the last character of each range.
  std::string_view bounds;
};

constexpr std::array<NamedClass, 3> kPerlClasses = {
    {{U"dD", "09"}, {U"sS", "\t\n\f\r  "}, {U"wW", "09AZ__az"}}};

constexpr std::array<NamedClass, 14> kPosixClasses = {{
    {U"alnum", "09AZaz"},
    {U"alpha", "AZaz"},
    {U"ascii", "\0\x7f"sv},
    {U"blank", "\t\t  "},
    {U"cntrl", "\0\x1f\x7f\x7f"sv},
    {U"digit", "09"},
    {U"graph", "!~"},
    {U"lower", "az"},
    {U"print", " ~"},
    {U"punct", "!/:@[`{~"},
    {U"space", "\t\r  "},
    {U"upper", "AZ"},
    {U"word", "09AZ__az"},
    {U"xdigit", "09AFaf"},
}};

CharacterSet set_of(std::string_view bounds) {
  CharacterSet set;
  for (std::size_t index = 0; index < bounds.size(); index += 2) {
    set.add(bounds[index], bounds[index + 1]);
  }
  return set;
}

/// Cases are added before negating, so that a negated class matches no case of its members.
CharacterSet finish(CharacterSet set, bool ignores_case, bool is_negated) {
  if (ignores_case) {
    set.add_other_cases();
  }
  return is_negated ? set.complement() : std::move(set);
}

bool is_octal(char32_t code) {
  return code >= '0' && code <= '7';
}

}  // namespace

RegexScanner::RegexScanner(std::string_view pattern)
    : text_(decode_utf8(pattern, ErrorCode::kInvalidModel)) {}

void RegexScanner::reject(std::string_view fault, ErrorCode code) const {
  fail(code, "at character {} of the pattern {}: {}", position_, quote(encode_utf8(text_)), fault);
}

bool RegexScanner::accept(std::u32string_view prefix) {
  const bool is_next = rest().starts_with(prefix);
  skip(is_next ? prefix.size() : 0);
  return is_next;
}

char32_t RegexScanner::take() {
  if (at_end()) {
    reject("it ends too early");
  }
  return text_[position_++];
}

CharacterSet RegexScanner::literal(char32_t code, bool ignores_case) {
  CharacterSet set;
  set.add(code, code);
  return finish(std::move(set), ignores_case, false);
}

CharacterSet RegexScanner::take_set(bool ignores_case) {
  if (accept(U"[")) {
    return take_brackets(ignores_case);
  }
  std::optional<CharacterSet> set = take_class_escape(ignores_case);
  return set ? std::move(*set) : literal(take_character(), ignores_case);
}

char32_t RegexScanner::take_character() {
  if (!accept(U"\\")) {
    return take();
  }
  const char32_t code = take();
  const auto octal_follows = [&] { return !at_end() && is_octal(rest().front()); };
  if (code == '0' || (is_octal(code) && octal_follows())) {
    char32_t value = code - '0';
    for (int digits = 1; digits < 3 && octal_follows(); ++digits) {
      value = value * 8 + (take() - '0');
    }
    return value;
  }
  if (code == 'x') {
    return take_hexadecimal();
  }
  if (const std::size_t index = U"afnrtv"sv.find(code); index != std::u32string_view::npos) {
    return U"\a\f\n\r\t\v"sv[index];
  }
  if (code == 'C') {
    reject("\\C, which matches one byte, is not supported", ErrorCode::kUnsupported);
  }
  if (code > 0x7F || set_of("09AZaz").contains(code)) {
    reject("RE2 has no such escape");
  }
  return code;
}

char32_t RegexScanner::take_hexadecimal() {
  const bool is_braced = accept(U"{");
  char32_t value = 0;
  for (int digits = 0; is_braced ? digits == 0 || !accept(U"}") : digits < 2; ++digits) {
    const std::size_t digit = U"0123456789abcdef"sv.find(change_case(take(), LetterCase::kLower));
    if (digit == std::u32string_view::npos || value * 16 + digit > kLastCodePoint) {
      reject("\\x needs two hexadecimal digits, or a code point in braces");
    }
    value = value * 16 + digit;
  }
  return value;
}

CharacterSet RegexScanner::take_brackets(bool ignores_case) {
  const bool is_negated = accept(U"^");
  CharacterSet set;
  do {
    if (at_end()) {
      reject("a ']' is missing");
    }
    std::optional<CharacterSet> named = take_posix_class(ignores_case);
    if (!named) {
      named = take_class_escape(ignores_case);
    }
    if (named) {
      set.add(*named);
      continue;
    }
    const char32_t first = take_character();
    const char32_t last = !rest().starts_with(U"-]") && accept(U"-") ? take_character() : first;
    if (last < first) {
      reject("the range runs backwards");
    }
    set.add(first, last);
  } while (!accept(U"]"));
  return finish(std::move(set), ignores_case, is_negated);
}

std::optional<CharacterSet> RegexScanner::take_class_escape(bool ignores_case) {
  if (rest().size() < 2 || rest().front() != '\\') {
    return std::nullopt;
  }
  const char32_t letter = rest()[1];
  for (const auto& [letters, bounds] : kPerlClasses) {
    if (letter == letters[0] || letter == letters[1]) {
      skip(2);
      return finish(set_of(bounds), ignores_case, letter == letters[1]);
    }
  }
  if (letter != 'p' && letter != 'P') {
    return std::nullopt;
  }
  skip(2);
  bool is_negated = letter == 'P';
  std::u32string name;
  if (accept(U"{")) {
    is_negated = is_negated != accept(U"^");
    while (!accept(U"}")) {
      name += take();
    }
  } else {
    name += take();
  }
  return finish(category_named(encode_utf8(name)), ignores_case, is_negated);
}

CharacterSet RegexScanner::category_named(const std::string& name) const {
  std::optional<CharacterSet> set =
      name == "Any" ? CharacterSet().complement() : CharacterSet::of_category(name);
  if (!set) {
    reject(message("{} is not a general category, and scripts are not supported: list the ranges "
                   "in brackets",
                   quote(name)),
           ErrorCode::kUnsupported);
  }
  return std::move(*set);
}

std::optional<CharacterSet> RegexScanner::take_posix_class(bool ignores_case) {
  if (!rest().starts_with(U"[:") || rest().find(U":]", 2) == std::u32string_view::npos) {
    return std::nullopt;
  }
  skip(2);
  const bool is_negated = accept(U"^");
  for (const auto& [name, bounds] : kPosixClasses) {
    if (accept(std::u32string(name) + U":]")) {
      return finish(set_of(bounds), ignores_case, is_negated);
    }
  }
  reject("there is no such class");
}

}  // namespace samebit::ops
