#include "numerics/number_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/format.h"
#include "base/parse.h"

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
  // Not std::to_chars, which the C++ library of an older Apple system lacks for floats.
  const bool is_whole = std::trunc(value) == value && std::fabs(value) < static_cast<Float>(1e16);
  return is_whole ? message("{:.0f}", value) : message("{}", value);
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
