#include "formats/data/json.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"

namespace samebit::formats {
namespace {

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
    const auto word = std::ranges::find_if(kPythonWords, [&](const auto& entry) {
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

  bool null() { return place(nullptr); }
  bool boolean(bool value) { return place(value); }
  // Only numbers with a minus sign come here.
  bool number_integer(std::int64_t value) {
    return value == 0 ? number_float(0, "-0") : place(value);
  }
  bool number_unsigned(std::uint64_t value) { return place(value); }
  bool number_float(double /*value*/, std::string text) {
    // The parser puts the locale's decimal point into the text.
    std::ranges::replace(text, ',', '.');
    return place(Json::binary({text.begin(), text.end()}));
  }
  bool string(const std::string& text) { return place(text); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool key(const std::string& key) {
    key_ = key;
    return true;
  }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool end_object() {
    std::vector<std::string_view> keys;
    for (const auto& [key, value] : open_.back()->get_ref<Json::object_t&>()) {
      keys.emplace_back(key);
    }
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
    // Adding by key would search all the earlier ones.
    return parent.is_array()
               ? parent.emplace_back(std::move(value))
               : parent.get_ref<Json::object_t&>().emplace_back(key_, std::move(value)).second;
  }
  bool place(Json value) {
    insert(std::move(value));
    return true;
  }
  bool open(Json empty) {
    if (open_.size() >= limit(Limit::kJsonDepth)) {
      exceed(Limit::kJsonDepth, message("it is nested {} deep", open_.size() + 1));
    }
    open_.push_back(&insert(std::move(empty)));
    return true;
  }

  Json root_;
  std::vector<Json*> open_;
  std::string key_;
};

}  // namespace

Json parse_json(std::string_view text) {
  const std::string json = translate_python_words(decode_text_file(text));
  // The parser would take it for the end of the text.
  if (json.find('\0') != std::string::npos) {
    fail(ErrorCode::kMalformedFile, "it is not JSON: it holds a zero byte");
  }
  Assembler assembler;
  Json::sax_parse(json, &assembler);
  return assembler.take();
}

std::string text_of(const Json& json) {
  if (json.is_binary()) {
    return {json.get_binary().begin(), json.get_binary().end()};
  }
  return json.is_string() ? json.get_ref<const std::string&>() : to_line(json);
}

std::string to_line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace samebit::formats
