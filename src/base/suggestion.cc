#include "base/suggestion.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/format.h"

namespace samebit {
namespace {

/// The time of a comparison grows with the square of the length.
constexpr std::size_t kLongestComparedName = 200;

char folded(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// The fewest insertions, deletions and replacements that make one text the other, ignoring case.
std::size_t edit_distance(std::string_view first, std::string_view second) {
  std::vector<std::size_t> row(second.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : first) {
    std::size_t diagonal = row[0]++;
    for (std::size_t place = 1; place < row.size(); ++place) {
      const std::size_t replaced = diagonal + (folded(letter) == folded(second[place - 1]) ? 0 : 1);
      diagonal = row[place];
      row[place] = std::min({replaced, row[place] + 1, row[place - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggest_name(std::string_view given, std::span<const std::string> names) {
  const std::string* nearest = nullptr;
  std::size_t least = kLongestComparedName;
  for (const std::string& name : names) {
    const std::size_t length = std::max(given.size(), name.size());
    if (length > kLongestComparedName) {
      continue;
    }
    if (const std::size_t distance = edit_distance(given, name);
        distance < least && 2 * distance <= length) {
      nearest = &name;
      least = distance;
    }
  }
  return nearest == nullptr ? "" : message(" (did you mean {}?)", quote(*nearest));
}

}  // namespace samebit
