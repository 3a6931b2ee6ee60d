#include "numerics/number_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace samebit::numerics {
namespace {

/// Drops what std::from_chars refuses: white space at the ends, and a plus sign.
std::string_view bare(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// For a well-formed number that std::from_chars found out of range, without saying on which side.
bool overflows(std::string_view text) {
  const std::size_t marker = std::min(text.find_first_of("eE"), text.size());
  const auto point = static_cast<std::int64_t>(std::min(text.find('.'), marker));
  const auto first_digit = static_cast<std::int64_t>(text.find_first_of("123456789"));
  const std::string_view exponent_text = marker < text.size() ? text.substr(marker + 1) : "0";
  const std::optional<std::int64_t> exponent = number_from_text<std::int64_t>(exponent_text);
  return exponent ? *exponent > first_digit - point : !exponent_text.starts_with('-');
}

}  // namespace

template <class Float>
std::string float_to_text(Float value) {
  if (std::isnan(value)) {
    return "NaN";
  }
  if (std::isinf(value)) {
    return value > 0 ? "INF" : "-INF";
  }
  const Float magnitude = std::fabs(value);
  const bool plain =
      value == 0 || (magnitude >= static_cast<Float>(1e-4) && magnitude < static_cast<Float>(1e16));
  std::array<char, 32> buffer{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format).ptr;
  return {buffer.data(), end};
}

template <class Number>
std::optional<Number> number_from_text(std::string_view text) {
  text = bare(text);
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) {
    return std::nullopt;
  }
  if constexpr (std::is_floating_point_v<Number>) {
    if (error == std::errc::result_out_of_range) {
      const Number magnitude = overflows(text) ? std::numeric_limits<Number>::infinity() : 0;
      return text.starts_with('-') ? -magnitude : magnitude;
    }
  }
  return error == std::errc{} ? std::optional(value) : std::nullopt;
}

template std::string float_to_text(float);
template std::string float_to_text(double);
template std::optional<float> number_from_text(std::string_view);
template std::optional<double> number_from_text(std::string_view);
template std::optional<std::int64_t> number_from_text(std::string_view);
template std::optional<std::uint64_t> number_from_text(std::string_view);

}  // namespace samebit::numerics
