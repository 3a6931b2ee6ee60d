// JSON, as nlohmann/json's value, with its keys in the order in which they came. The library's
// header is slow to compile, so other headers include json_type.h, which only names the type.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "formats/data/json_type.h"

namespace samebit::formats {

template <class T, class Condition>
struct JsonConversion : nlohmann::adl_serializer<T, Condition> {};

/// JSON has no NaN or infinity, so these become the strings "nan", "inf" and "-inf".
template <>
struct JsonConversion<double, void> {
  template <class Value>
  static void to_json(Value& json, double number) {
    if (std::isfinite(number)) {
      nlohmann::to_json(json, number);
    } else {
      json = std::isnan(number) ? "nan" : (number > 0 ? "inf" : "-inf");
    }
  }
};

/// Besides JSON, reads a byte-order mark, UTF-16, and what Python writes: True, False, None, and
/// nan, NaN, inf and Infinity, which become strings. A key that comes twice is an error.
///
/// A number that is not a plain integer keeps its digits, as a binary value. It can so be rounded
/// just once, when its type is known.
Json parse_json(std::string_view text);

/// A string's content, a number's digits, or else the value as JSON.
std::string text_of(const Json& json);

/// One line of ASCII.
std::string to_line(const Json& json);

}  // namespace samebit::formats
