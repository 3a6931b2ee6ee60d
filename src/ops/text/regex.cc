#include "ops/text/regex.h"

#include <utility>

#include "base/format.h"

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
  check_stop();
  const std::optional<Match> match = Matcher(*this).search(text, 0, true);
  return match && match->end == text.size();
}

bool Regex::Matcher::advance(const Path& path, std::u32string_view text, std::size_t position) {
  const Code& code = regex_->code_;
  bool has_matched = false;
  for (std::size_t place = path.place;;) {
    ++steps_;
    bool goes_on = std::exchange(reached_in_[place], round_) != round_;
    if (goes_on && place == code.size()) {
      has_matched = true;
      goes_on = false;
    } else if (goes_on) {
      const auto [opcode, argument] = code[place];
      if (opcode == Opcode::kConsume) {
        if (position < text.size() && regex_->sets_[argument].contains(text[position])) {
          next_paths_.push_back({place + 1, path.begin});
        }
        goes_on = false;
      } else if (opcode == Opcode::kFork) {
        forks_.push_back(place + argument);
      } else if (opcode != Opcode::kJump) {
        goes_on = holds(opcode, text, position);
      }
      place += opcode == Opcode::kJump ? argument : 1;
    }
    if (!goes_on) {
      if (forks_.empty()) {
        return has_matched;
      }
      place = forks_.back();
      forks_.pop_back();
    }
  }
}

std::optional<Regex::Match> Regex::Matcher::search(std::u32string_view text, std::size_t from,
                                                   bool is_anchored) {
  std::optional<Match> best;
  paths_.clear();
  for (std::size_t position = from; position <= text.size(); ++position) {
    if (!best && (!is_anchored || position == from)) {
      paths_.push_back({0, position});
    }
    if (paths_.empty()) {
      break;
    }
    if (steps_ > most_steps_) {
      exceed(Limit::kRegexWork, message("matching {} of a string's {} characters takes {} steps",
                                        position, text.size(), steps_));
    }
    const std::uint64_t steps_before = steps_;
    ++round_;
    next_paths_.clear();
    for (const Path& path : paths_) {
      if ((!best || path.begin <= best->begin) && advance(path, text, position)) {
        best = Match{path.begin, position};
      }
    }
    paths_.swap(next_paths_);
    meter_.add(static_cast<std::int64_t>(4 * (steps_ - steps_before)));
  }
  return best;
}

}  // namespace samebit::ops
