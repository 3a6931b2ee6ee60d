// Reads numbers from text, in the same way in every locale and with every C++ library.
#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>

namespace samebit {

// std::from_chars, which the C++ libraries of Android, Apple and Emscripten lack for floats. A
// float that is out of range is also given, as an infinity or a zero.
std::from_chars_result read_number(std::string_view text, float& number);
std::from_chars_result read_number(std::string_view text, double& number);
std::from_chars_result read_number(std::string_view text, std::integral auto& number) {
  return std::from_chars(text.data(), text.data() + text.size(), number);
}

/// Absent unless all of the text is one number within the type's range.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [stop, error] = read_number(text, number);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(number)
                                                                   : std::nullopt;
}

}  // namespace samebit
