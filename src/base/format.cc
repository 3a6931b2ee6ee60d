#include "base/format.h"

// The one place that compiles {fmt}'s implementation, so that other files need only its base.h.
#include <fmt/format-inl.h>

#include <utf8/checked.h>

#include <cstddef>

// {fmt} declares these two `extern template`, and leaves their instantiation to its own library.
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;

namespace samebit {
namespace {

/// The length of the printable UTF-8 character that starts `text`, or 0 if there is none.
std::size_t printable_length(std::string_view text) {
  constexpr std::size_t kLongestCharacter = 4;
  text = text.substr(0, kLongestCharacter);
  if (utf8::find_invalid(text.begin(), text.end()) == text.begin()) {
    return 0;
  }
  std::string_view::iterator end = text.begin();
  const char32_t code = utf8::next(end, text.end());
  const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_control || reorders_text ? 0 : end - text.begin();
}

}  // namespace

std::string format_internal::expand(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

void throw_error(ErrorCode code, const std::string& text) {
  throw Error(code, text);
}

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) {
      result += message("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    } else {
      result += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  return "'" + escaped(text) + "'";
}

std::string show_count(std::uint64_t count, std::string_view noun) {
  return message("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    result += index == 0 ? "" : separator;
    result += parts[index];
  }
  return result;
}

}  // namespace samebit
