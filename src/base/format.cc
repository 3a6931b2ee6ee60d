#include "base/format.h"

// The one place that compiles {fmt}'s implementation, so that other files need only its base.h.
#include <fmt/format-inl.h>

#include <cstddef>

// {fmt} declares these two `extern template`, and leaves their instantiation to its own library.
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;

namespace samebit {
namespace {

/// The length of the printable UTF-8 character that starts `text`, or 0 if there is none.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  if (byte(0) < 0x80) {
    return byte(0) >= 0x20 && byte(0) != 0x7F ? 1 : 0;
  }
  const std::size_t length = byte(0) >= 0xF0 ? 4 : (byte(0) >= 0xE0 ? 3 : 2);
  if (byte(0) < 0xC2 || byte(0) > 0xF4 || text.size() < length) {
    return 0;
  }
  char32_t code = byte(0) & (0x7FU >> length);
  for (std::size_t index = 1; index < length; ++index) {
    if ((byte(index) & 0xC0U) != 0x80) {
      return 0;
    }
    code = (code << 6U) | (byte(index) & 0x3FU);
  }
  // Below 0xA0 lie the C1 controls; below the other two, encodings that are longer than needed.
  const char32_t lowest = length == 4 ? 0x10000 : (length == 3 ? 0x800 : 0xA0);
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < lowest || code > 0x10FFFF || is_surrogate || reorders_text ? 0 : length;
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

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    result += index == 0 ? "" : separator;
    result += parts[index];
  }
  return result;
}

}  // namespace samebit
