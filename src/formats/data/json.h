// A light JSON value, and the one place that compiles the JSON library. Numbers stay text, so that
// they can be converted exactly once their type is known.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace samebit::formats {

// NOLINTBEGIN(*-explicit-*): values convert, so that documents read as literals.
class Json {
 public:
  enum class Kind : std::uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  Json() = default;
  /// A scalar spelled `text`, or an empty array or object.
  explicit Json(Kind kind, std::string text = {}) : kind_(kind), text_(std::move(text)) {}
  Json(bool value) : Json(Kind::kBool, value ? "true" : "false") {}
  template <std::integral Integer>
  Json(Integer value) : Json(Kind::kNumber, std::to_string(value)) {}
  /// JSON has no NaN or infinity, so these become the strings "nan", "inf" and "-inf".
  Json(double value);
  Json(std::string text) : Json(Kind::kString, std::move(text)) {}
  Json(std::string_view text) : Json(std::string(text)) {}
  Json(const char* text) : Json(std::string(text)) {}

  template <class Range>
  static Json array(const Range& items) {
    Json array(Kind::kArray);
    for (const auto& item : items) {
      array.push_back(item);
    }
    return array;
  }
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members);

  Kind kind() const { return kind_; }
  /// A scalar's spelling, or a string's content.
  const std::string& text() const { return text_; }
  /// An array's items, or an object's values.
  const std::vector<Json>& items() const { return items_; }
  /// An object's keys, in the order in which they were added.
  const std::vector<std::string>& keys() const { return keys_; }
  /// Null if this is no object or has no such key.
  const Json* find(std::string_view key) const;

  Json& push_back(Json item);
  Json& add(std::string_view key, Json value);

 private:
  Kind kind_ = Kind::kNull;
  std::string text_;
  std::vector<Json> items_;
  std::vector<std::string> keys_;
};
// NOLINTEND(*-explicit-*)

/// Besides JSON, reads a byte-order mark, UTF-16, and what Python writes: True, False, None, and
/// nan, NaN, inf and Infinity, which become strings. A key that comes twice is an error.
Json parse_json(std::string_view text);

/// One line of ASCII.
std::string to_string(const Json& json);

}  // namespace samebit::formats
