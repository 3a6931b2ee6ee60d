#include "formats/data/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/format.h"
#include "base/limits.h"
#include "formats/unicode.h"

namespace samebit::formats {
namespace {

using Kind = Json::Kind;

constexpr auto kPythonWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"True", "true"},
    {"False", "false"},
    {"None", "null"},
    {"nan", R"("nan")"},
    {"NaN", R"("nan")"},
    {"inf", R"("inf")"},
    {"-inf", R"("-inf")"},
    {"Infinity", R"("inf")"},
    {"-Infinity", R"("-inf")"},
});

std::string translate_python_words(std::string_view text) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    const auto* word = std::ranges::find_if(kPythonWords, [&](const auto& entry) {
      return !in_string && text.starts_with(entry.first);
    });
    if (word != kPythonWords.end()) {
      result += word->second;
      text.remove_prefix(word->first.size());
      continue;
    }
    const std::string_view step = text.substr(0, in_string && text.front() == '\\' ? 2 : 1);
    in_string = in_string != (step == "\"");
    result += step;
    text.remove_prefix(step.size());
  }
  return result;
}

/// Receives the parser's events.
class Assembler {
 public:
  Json take() { return std::move(root_); }

  bool null() { return place({}); }
  bool boolean(bool value) { return place(value); }
  // Only numbers with a minus sign come here.
  bool number_integer(std::int64_t value) {
    return place(value == 0 ? Json(Kind::kNumber, "-0") : Json(value));
  }
  bool number_unsigned(std::uint64_t value) { return place(value); }
  bool number_float(double /*value*/, std::string text) {
    // The parser puts the locale's decimal point into the text.
    std::ranges::replace(text, ',', '.');
    return place(Json(Kind::kNumber, std::move(text)));
  }
  bool string(const std::string& text) { return place(text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_array(std::size_t /*size*/) { return open(Kind::kArray); }
  bool start_object(std::size_t /*size*/) { return open(Kind::kObject); }
  bool key(const std::string& key) {
    key_ = key;
    return true;
  }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool end_object() {
    std::vector<std::string> keys = open_.back()->keys();
    std::ranges::sort(keys);
    if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
      fail(ErrorCode::kMalformedFile, "the key {} comes twice", quote(*twice));
    }
    return end_array();
  }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const std::exception& error) {
    constexpr std::size_t kLongestDetail = 200;
    const std::string_view detail = error.what();
    fail(ErrorCode::kMalformedFile, "it is not JSON: {}",
         escaped(detail.substr(detail.find("] ") + 2, kLongestDetail)));
  }

 private:
  Json& insert(Json value) {
    if (open_.empty()) {
      return root_ = std::move(value);
    }
    Json& parent = *open_.back();
    return parent.kind() == Kind::kArray ? parent.push_back(std::move(value))
                                         : parent.add(key_, std::move(value));
  }
  bool place(Json value) {
    insert(std::move(value));
    return true;
  }
  bool open(Kind kind) {
    if (open_.size() >= limit(Limit::kJsonDepth)) {
      exceed(Limit::kJsonDepth, message("it is nested {} deep", open_.size() + 1));
    }
    open_.push_back(&insert(Json(kind)));
    return true;
  }

  Json root_;
  std::vector<Json*> open_;
  std::string key_;
};

std::string string_literal(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Json::Json(double value)
    : Json(std::isfinite(value) ? Kind::kNumber : Kind::kString,
           std::isnan(value) ? "nan" : message("{}", value)) {}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object(Kind::kObject);
  for (const auto& [key, value] : members) {
    object.add(key, value);
  }
  return object;
}

const Json* Json::find(std::string_view key) const {
  const auto found = std::ranges::find(keys_, key);
  return found == keys_.end() ? nullptr : &items_[found - keys_.begin()];
}

Json& Json::push_back(Json item) {
  return items_.emplace_back(std::move(item));
}

Json& Json::add(std::string_view key, Json value) {
  keys_.emplace_back(key);
  return push_back(std::move(value));
}

Json parse_json(std::string_view text) {
  const std::string json = translate_python_words(decode_text_file(text));
  // The parser would take it for the end of the text.
  if (json.find('\0') != std::string::npos) {
    fail(ErrorCode::kMalformedFile, "it is not JSON: it holds a zero byte");
  }
  Assembler assembler;
  nlohmann::json::sax_parse(json, &assembler);
  return assembler.take();
}

std::string to_string(const Json& json) {
  std::vector<std::string> parts;
  for (const Json& item : json.items()) {
    const bool has_key = json.kind() == Kind::kObject;
    parts.push_back((has_key ? string_literal(json.keys()[parts.size()]) + ": " : "") +
                    to_string(item));
  }
  switch (json.kind()) {
    case Kind::kNull:
      return "null";
    case Kind::kString:
      return string_literal(json.text());
    case Kind::kArray:
      return "[" + join(parts) + "]";
    case Kind::kObject:
      return "{" + join(parts) + "}";
    default:
      return json.text();
  }
}

}  // namespace samebit::formats
