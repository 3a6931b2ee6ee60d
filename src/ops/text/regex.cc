#include "ops/text/regex.h"

#include <utility>

#include "base/format.h"
#include "base/job.h"

namespace samebit::ops {
namespace {

using Opcode = Regex::Opcode;

bool is_word_character(char32_t code) {
  return (code >= '0' && code <= '9') || (code >= 'A' && code <= 'Z') ||
         (code >= 'a' && code <= 'z') || code == '_';
}

bool holds(Opcode assertion, std::u32string_view text, std::size_t position) {
  const bool at_start = position == 0;
  const bool at_end = position == text.size();
  switch (assertion) {
    case Opcode::kTextStart:
      return at_start;
    case Opcode::kTextEnd:
      return at_end;
    case Opcode::kLineStart:
      return at_start || text[position - 1] == '\n';
    case Opcode::kLineEnd:
      return at_end || text[position] == '\n';
    default:
      const bool after_word = !at_start && is_word_character(text[position - 1]);
      const bool before_word = !at_end && is_word_character(text[position]);
      return (after_word != before_word) == (assertion == Opcode::kWordBoundary);
  }
}

}  // namespace

bool Regex::matches(std::u32string_view text) const {
  // For each instruction and the end, the last position at which a path reached it.
  std::vector<std::size_t> reached_at(code_.size() + 1, std::u32string_view::npos);
  std::vector<std::size_t> paths = {0};
  std::vector<std::size_t> next_paths;
  std::uint64_t steps = 0;
  for (std::size_t position = 0; !paths.empty(); ++position) {
    check_stop();
    if (steps > limit(Limit::kRegexWork)) {
      exceed(Limit::kRegexWork, message("matching {} of a string's {} characters takes {} steps",
                                        position, text.size(), steps));
    }
    for (; !paths.empty(); ++steps) {
      const std::size_t place = paths.back();
      paths.pop_back();
      if (std::exchange(reached_at[place], position) == position || place == code_.size()) {
        continue;
      }
      const auto [opcode, argument] = code_[place];
      if (opcode == Opcode::kConsume) {
        if (position < text.size() && sets_[argument].contains(text[position])) {
          next_paths.push_back(place + 1);
        }
      } else if (opcode == Opcode::kJump) {
        paths.push_back(place + argument);
      } else if (opcode == Opcode::kFork) {
        paths.push_back(place + argument);
        paths.push_back(place + 1);
      } else if (holds(opcode, text, position)) {
        paths.push_back(place + 1);
      }
    }
    paths.swap(next_paths);
  }
  return reached_at.back() == text.size();
}

}  // namespace samebit::ops
