// Splits CSV and other text into rows of numbers, however a person or a spreadsheet saved it.
// What can be read in two ways is an error that says so.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace samebit::formats {

struct Row {
  /// The line's number in the file, from 1.
  std::size_t line = 0;
  std::vector<std::string> cells;
};

/// Rows of equal length, at least one, whose cells are text that parse_element() reads. Titles and
/// a header are left out, and `notes` says so. `commas_are_decimal` decides whether a line such as
/// 1,5 is one number or two.
std::vector<Row> parse_rows(std::string_view bytes, std::optional<bool> commas_are_decimal,
                            std::vector<std::string>& notes);

}  // namespace samebit::formats
