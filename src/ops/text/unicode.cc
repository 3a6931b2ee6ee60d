#include "ops/text/unicode.h"

#include <samebit_utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>

#include "base/fork.h"

namespace samebit::ops {
namespace {

// The bits of text operators are those of Unicode 14. This utf8proc has Unicode 15, which differs
// only in the new characters of these ranges. They have no case, and count as unassigned.
static_assert(UTF8PROC_VERSION_MAJOR == 2 && UTF8PROC_VERSION_MINOR == 8);
constexpr auto kNewInUnicode15 = std::to_array<std::pair<char32_t, char32_t>>({
    {0xCF3, 0xCF3},     {0xECE, 0xECE},     {0x10EFD, 0x10EFF}, {0x1123F, 0x11241},
    {0x11B00, 0x11B09}, {0x11F00, 0x11F59}, {0x1342F, 0x1342F}, {0x13439, 0x13455},
    {0x1B132, 0x1B132}, {0x1B155, 0x1B155}, {0x1D2C0, 0x1D2D3}, {0x1DF25, 0x1DF2A},
    {0x1E030, 0x1E08F}, {0x1E4D0, 0x1E4F9}, {0x1F6DC, 0x1F6DC}, {0x1F774, 0x1F77F},
    {0x1F7D9, 0x1F7D9}, {0x1FA75, 0x1FA77}, {0x1FA87, 0x1FA88}, {0x1FAAD, 0x1FAAF},
    {0x1FABB, 0x1FABF}, {0x1FACE, 0x1FACF}, {0x1FADA, 0x1FADB}, {0x1FAE8, 0x1FAE8},
    {0x1FAF7, 0x1FAF8}, {0x2B739, 0x2B739}, {0x31350, 0x323AF},
});

/// The assigned characters, by the name of their general category.
std::map<std::string, CharacterSet> list_categories() {
  std::map<std::string, CharacterSet> categories;
  auto next_new = kNewInUnicode15.begin();
  utf8proc_category_t current = UTF8PROC_CATEGORY_CC;
  for (char32_t first = 0, code = 1; code <= kLastCodePoint; ++code) {
    next_new += next_new != kNewInUnicode15.end() && code > next_new->second ? 1 : 0;
    const bool is_new = next_new != kNewInUnicode15.end() && code >= next_new->first;
    const utf8proc_category_t category = is_new ? UTF8PROC_CATEGORY_CN : utf8proc_category(code);
    if (category != current && current != UTF8PROC_CATEGORY_CN) {
      categories[utf8proc_category_string(first)].add(first, code - 1);
    }
    first = std::exchange(current, category) == category ? first : code;
  }
  return categories;
}

/// Each character that folding changes, and what it becomes.
std::vector<std::pair<char32_t, char32_t>> list_foldings() {
  constexpr char32_t kEndOfCasedLetters = 0x20000;
  std::vector<std::pair<char32_t, char32_t>> foldings;
  for (char32_t code = 0; code < kEndOfCasedLetters; ++code) {
    if (const char32_t folded = change_case(code, LetterCase::kFolded); folded != code) {
      foldings.emplace_back(code, folded);
    }
  }
  return foldings;
}

}  // namespace

char32_t change_case(char32_t code, LetterCase wanted) {
  if (wanted == LetterCase::kFolded) {
    // The Turkish dotted and dotless I have cases, but Unicode folds neither.
    return code == U'İ' || code == U'ı' ? code : utf8proc_tolower(utf8proc_toupper(code));
  }
  // utf8proc has a capital for ß, which Unicode's simple mapping has not.
  return wanted == LetterCase::kLower || code == U'ß' ? utf8proc_tolower(code)
                                                      : utf8proc_toupper(code);
}

std::optional<CharacterSet> CharacterSet::of_category(std::string_view name) {
  CharacterSet set;
  for (const auto& [category, members] : made_once([] { return list_categories(); })) {
    if (!name.empty() && category.starts_with(name)) {
      set.add(members);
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
    for (const auto& [code, folded] : made_once([] { return list_foldings(); })) {
      if (contains(adds_folded ? code : folded)) {
        const char32_t added = adds_folded ? folded : code;
        add(added, added);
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

void CharacterSet::list_edges(std::vector<char32_t>& edges) const {
  for (const Range range : ranges_) {
    edges.insert(edges.end(), {range.first, range.last + 1});
  }
}

bool CharacterSet::contains(char32_t code) const {
  const auto range = std::ranges::lower_bound(ranges_, code, {}, &Range::last);
  return range != ranges_.end() && range->first <= code;
}

}  // namespace samebit::ops
