#include "ops/text/unicode.h"

#include <algorithm>
#include <span>

#include "base/format.h"
#include "formats/unicode.h"
#include "ops/text/unicode_tables.h"

namespace samebit::ops {
namespace {

using unicode_tables::CaseRun;

std::span<const CaseRun> runs_for(LetterCase wanted) {
  if (wanted == LetterCase::kFolded) {
    return unicode_tables::kFold;
  }
  return wanted == LetterCase::kLower ? std::span<const CaseRun>(unicode_tables::kLower)
                                      : std::span<const CaseRun>(unicode_tables::kUpper);
}

}  // namespace

std::u32string decode_utf8(std::string_view text, ErrorCode code) {
  std::string bytes;
  try {
    bytes = formats::utf32_from_utf8(text);
  } catch (const Error& error) {
    throw_error(error.code() == ErrorCode::kCancelled ? error.code() : code, error.what());
  }
  std::u32string codes(bytes.size() / sizeof(char32_t), 0);
  bytes.copy(reinterpret_cast<char*>(codes.data()), bytes.size());
  return codes;
}

std::string encode_utf8(std::u32string_view text) {
  return formats::utf8_from_utf32(
      {reinterpret_cast<const char*>(text.data()), text.size() * sizeof(char32_t)});
}

char32_t change_case(char32_t code, LetterCase wanted) {
  const std::span<const CaseRun> runs = runs_for(wanted);
  const auto run = std::ranges::lower_bound(runs, code, {}, &CaseRun::last);
  const bool changes =
      run != runs.end() && code >= run->first && (code - run->first) % run->step == 0;
  return changes ? code + run->shift : code;
}

std::optional<CharacterSet> CharacterSet::of_category(std::string_view name) {
  const auto& starts = unicode_tables::kCategoryStarts;
  CharacterSet set;
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const std::string_view category = unicode_tables::kCategoryNames[starts[index] % 256];
    // Cn stands for the unassigned code points, which RE2 counts in no category.
    if (!name.empty() && category.starts_with(name) && category != "Cn") {
      set.add(starts[index] / 256,
              index + 1 < starts.size() ? starts[index + 1] / 256 - 1 : kLastCodePoint);
    }
  }
  return set.ranges_.empty() ? std::nullopt : std::optional(set);
}

void CharacterSet::add(char32_t first, char32_t last) {
  const auto begin =
      std::ranges::partition_point(ranges_, [&](Range range) { return range.last + 1 < first; });
  auto end = begin;
  for (; end != ranges_.end() && end->first <= last + 1; ++end) {
    first = std::min(first, end->first);
    last = std::max(last, end->last);
  }
  ranges_.insert(ranges_.erase(begin, end), {first, last});
}

void CharacterSet::add(const CharacterSet& other) {
  for (const Range range : other.ranges_) {
    add(range.first, range.last);
  }
}

void CharacterSet::add_other_cases() {
  // The first pass adds the members' folded forms, and the second all that fold to one of those.
  for (const bool adds_folded : {true, false}) {
    for (const CaseRun& run : unicode_tables::kFold) {
      for (char32_t code = run.first; code <= run.last; code += run.step) {
        const char32_t folded = code + run.shift;
        if (contains(adds_folded ? code : folded)) {
          const char32_t added = adds_folded ? folded : code;
          add(added, added);
        }
      }
    }
  }
}

CharacterSet CharacterSet::complement() const {
  CharacterSet others;
  char32_t next = 0;
  for (const Range range : ranges_) {
    if (range.first > next) {
      others.add(next, range.first - 1);
    }
    next = range.last + 1;
  }
  if (next <= kLastCodePoint) {
    others.add(next, kLastCodePoint);
  }
  return others;
}

bool CharacterSet::contains(char32_t code) const {
  const auto range = std::ranges::lower_bound(ranges_, code, {}, &Range::last);
  return range != ranges_.end() && range->first <= code;
}

}  // namespace samebit::ops
