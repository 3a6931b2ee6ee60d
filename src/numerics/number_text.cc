#include "numerics/number_text.h"
#include "base/parse.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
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
  const auto [end, error] = read_number(text, value);
  // A float that is out of range is an infinity or a zero.
  const bool is_valid = error == std::errc() || (std::is_floating_point_v<Number> &&
                                                 error == std::errc::result_out_of_range);
  return is_valid && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

template std::string float_to_text(float);
template std::string float_to_text(double);
template std::optional<float> number_from_text(std::string_view);
template std::optional<double> number_from_text(std::string_view);
template std::optional<std::int64_t> number_from_text(std::string_view);
template std::optional<std::uint64_t> number_from_text(std::string_view);

}  // namespace samebit::numerics
