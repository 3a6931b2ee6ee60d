// StringConcat, StringSplit, StringNormalizer and RegexFullMatch.
#include <algorithm>
#include <unordered_set>

#include "base/job.h"
#include "base/stoppable.h"
#include "ops/core/broadcast.h"
#include "ops/core/registry.h"
#include "ops/text/regex.h"
#include "ops/text/unicode.h"

namespace samebit::ops {
namespace {

constexpr ElementType kString = ElementType::kString;

class StringConcat : public Operator {
 public:
  explicit StringConcat(Setup& setup) {
    setup.expect_inputs(2);
    setup.input(1, {kString});
    setup.set_output(0, setup.input(0, {kString}));
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, broadcast(shapes.input(0), shapes.input(1)));
  }

  void run(Context& context) const override {
    const Shape& shape = context.output(0).shape();
    const std::span<std::string> output = context.output(0).elements<std::string>();
    const std::span<const std::string> first = context.input(0).elements<std::string>();
    const std::span<const std::string> second = context.input(1).elements<std::string>();
    const Strides first_strides = broadcast_strides(context.input(0).shape(), shape);
    const Strides second_strides = broadcast_strides(context.input(1).shape(), shape);
    for (const std::int64_t index : stoppable(std::ssize(output), 100)) {
      const std::string& start = first[offset_of(index, shape, first_strides)];
      const std::string& end = second[offset_of(index, shape, second_strides)];
      count_text(start.size() + end.size());
      output[index] = start + end;
    }
  }
};

class StringSplit : public DynamicOperator {
 public:
  explicit StringSplit(Setup& setup)
      : delimiter_(setup.find<std::string>("delimiter").value_or("")),
        most_splits_(setup.integer("maxsplit", -1)) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, {kString}));
    setup.set_output(1, ElementType::kInt64);
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const std::span<const std::string> texts = input.elements<std::string>();
    Ints counts;
    counts.reserve(input.size());
    StopMeter meter;
    for (const std::string& text : stoppable(texts, 100)) {
      count_text(text.size());
      counts.push_back(0);
      split(text, meter, [&](std::string_view /*part*/) { ++counts.back(); });
    }
    Shape shape = input.shape();
    shape.push_back(counts.empty() ? 0 : std::ranges::max(counts));
    Tensor parts(kString, shape);
    for (const std::int64_t row : stoppable(input.size(), shape.back())) {
      auto next = parts.elements<std::string>().begin() + row * shape.back();
      split(texts[row], meter, [&](std::string_view part) { *next++ = part; });
    }
    context.set_output(0, std::move(parts));
    context.set_output(1, Tensor::of(input.shape(), counts));
  }

 private:
  static constexpr auto kIsSpace = [](char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
  };

  static std::string_view without_leading_spaces(std::string_view text) {
    return {std::ranges::find_if_not(text, kIsSpace), text.end()};
  }

  /// Calls `take` with each of the text's parts.
  template <class Take>
  void split(std::string_view text, StopMeter& meter, const Take& take) const {
    meter.add(std::ssize(text));
    const bool splits_words = delimiter_.empty();
    if (splits_words) {
      text = without_leading_spaces(text);
      if (text.empty()) {
        return;
      }
      text = {text.begin(), std::find_if_not(text.rbegin(), text.rend(), kIsSpace).base()};
    }
    for (std::int64_t splits = 0; splits != most_splits_; ++splits) {
      const std::size_t end =
          splits_words
              ? static_cast<std::size_t>(std::ranges::find_if(text, kIsSpace) - text.begin())
              : text.find(delimiter_);
      if (end >= text.size()) {
        break;
      }
      meter.add(10 + static_cast<std::int64_t>(end));
      take(text.substr(0, end));
      text = splits_words ? without_leading_spaces(text.substr(end))
                          : text.substr(end + delimiter_.size());
    }
    take(text);
  }

  std::string delimiter_;
  std::int64_t most_splits_;
};

std::string in_case(std::string_view text, LetterCase wanted, ErrorCode error) {
  if (std::ssize(text) <= StopMeter::kWorkBetweenChecks && is_ascii(text)) {
    constexpr char kCaseBit = 'a' - 'A';
    const char first = wanted == LetterCase::kUpper ? 'a' : 'A';
    std::string changed(text);
    for (char& letter : changed) {
      const bool changes = static_cast<unsigned char>(letter - first) <= 'z' - 'a';
      letter = static_cast<char>(letter ^ (changes ? kCaseBit : 0));
    }
    return changed;
  }
  std::u32string codes = decode_utf8(text, error);
  for (char32_t& code : stoppable(codes)) {
    code = change_case(code, wanted);
  }
  return encode_utf8(codes);
}

class StringNormalizer : public DynamicOperator {
 public:
  explicit StringNormalizer(Setup& setup)
      : action_(setup.choice<Action>("case_change_action", {"NONE", "LOWER", "UPPER"})),
        is_case_sensitive_(setup.flag("is_case_sensitive")) {
    setup.ignore("locale");
    using Words = std::vector<std::string>;
    for (const std::string& word : setup.find<Words>("stopwords").value_or(Words())) {
      stop_words_.insert(comparable(word, ErrorCode::kInvalidModel));
    }
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, {kString}));
  }

  void run(Context& context) const override {
    Shape shape = context.input(0).shape();
    if (shape.rank() != 1 && (shape.rank() != 2 || shape[0] != 1)) {
      fail(ErrorCode::kRunFailed, "the input has the shape {}, but needs [C] or [1, C]", shape);
    }
    const LetterCase wanted = action_ == Action::kLower ? LetterCase::kLower : LetterCase::kUpper;
    std::vector<std::string> kept;
    kept.reserve(context.input(0).size());
    for (const std::string& word : stoppable(context.input(0).elements<std::string>(), 100)) {
      count_text(word.size());
      if (stop_words_.empty() || !stop_words_.contains(comparable(word, ErrorCode::kRunFailed))) {
        kept.push_back(action_ == Action::kNone ? word
                                                : in_case(word, wanted, ErrorCode::kRunFailed));
      }
    }
    if (kept.empty()) {
      kept.emplace_back();
    }
    shape.back() = std::ssize(kept);
    Tensor output(kString, shape);
    stoppable_copy(std::make_move_iterator(kept.begin()), std::ssize(kept),
                   output.elements<std::string>().begin());
    context.set_output(0, std::move(output));
  }

 private:
  enum class Action : std::uint8_t { kNone, kLower, kUpper };

  std::string comparable(const std::string& word, ErrorCode error) const {
    return is_case_sensitive_ ? word : in_case(word, LetterCase::kFolded, error);
  }

  Action action_;
  bool is_case_sensitive_;
  std::unordered_set<std::string> stop_words_;
};

class RegexFullMatch : public ShapePreserving {
 public:
  explicit RegexFullMatch(Setup& setup) : regex_(setup.find<std::string>("pattern").value_or("")) {
    setup.expect_inputs(1);
    setup.input(0, {kString});
    setup.set_output(0, ElementType::kBool);
  }

  void run(Context& context) const override {
    const std::span<const std::string> input = context.input(0).elements<std::string>();
    const std::span<bool> output = context.output(0).elements<bool>();
    const auto match = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      Regex::Matcher matcher(regex_);
      for (std::int64_t index = begin; index < end; ++index) {
        output[index] = matcher.matches(decode_utf8(input[index], ErrorCode::kRunFailed));
      }
    };
    context.threads().for_ranges(std::ssize(input), 200.0 + 10.0 * regex_.size(), match);
  }

 private:
  Regex regex_;
};

}  // namespace

void register_text(Registry& registry) {
  registry.add<RegexFullMatch>("RegexFullMatch");
  registry.add<StringConcat>("StringConcat");
  registry.add<StringNormalizer>("StringNormalizer");
  registry.add<StringSplit>("StringSplit");
}

}  // namespace samebit::ops
