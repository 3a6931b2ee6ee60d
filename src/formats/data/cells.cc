#include "formats/data/cells.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/format.h"
#include "base/parse.h"
#include "base/text.h"

namespace samebit::formats {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kMinusSign = "\xE2\x88\x92";
constexpr std::size_t kNowhere = std::string_view::npos;

/// What programs write for a missing value. In a first row, these must not pass for a header.
constexpr auto kMissingMarks = std::to_array<std::string_view>(
    {"na", "n/a", "#n/a", "<na>", "null", "none", "?", "#div/0!", "#value!", "#ref!", "#num!"});

struct Line {
  std::size_t number;
  std::string_view text;
};

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return text;
}

std::string_view without_spaces(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view space : {std::string_view(" "), {"\t"}, kNoBreakSpace}) {
      text.remove_prefix(text.starts_with(space) ? space.size() : 0);
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
  }
  return text;
}

std::string shown(std::string_view cell) {
  constexpr std::size_t kLongestShown = 40;
  return quote(cell.substr(0, kLongestShown)) + (cell.size() > kLongestShown ? "..." : "");
}

std::string with_plain_minus_signs(std::string_view text) {
  std::string plain;
  for (std::size_t sign = text.find(kMinusSign); sign != kNowhere; sign = text.find(kMinusSign)) {
    plain.append(text.substr(0, sign)) += '-';
    text.remove_prefix(sign + kMinusSign.size());
  }
  return plain.append(text);
}

struct Lines {
  std::vector<Line> filled;
  /// The lines with nothing but spaces, separators and quotes.
  std::vector<Line> empty;
};

/// Leaves out the comments that numpy.savetxt writes.
Lines split_lines(std::string_view text) {
  Lines lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    if (line == R"("")") {  // How a missing value is saved in a table of one column.
      fail(ErrorCode::kMalformedFile, "line {} is an empty cell; for a missing value, write nan",
           number);
    }
    if (without_spaces(line).find_first_not_of(" \t,;\"") == kNowhere) {
      lines.empty.push_back({number, line});
    } else if (!line.starts_with("# ")) {
      lines.filled.push_back({number, line});
    }
  }
  return lines;
}

/// A space as the separator stands for any run of them.
Row split_cells(const Line& line, char separator) {
  const std::string_view text = separator == ' ' ? without_spaces(line.text) : line.text;
  Row row = {line.number, {""}};
  bool is_quoted = false;
  for (const char letter : text) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter != separator || is_quoted) {
      row.cells.back() += letter;
    } else if (separator != ' ' || !row.cells.back().empty()) {
      row.cells.emplace_back();
    }
  }
  for (std::string& cell : row.cells) {
    cell = std::string(without_spaces(cell));
    if (cell.starts_with('+') && !cell.starts_with("+-")) {
      cell.erase(0, 1);
    }
  }
  return row;
}

bool is_number(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  cell = lower_case(std::move(cell));
  double value = 0;
  const char* end = cell.data() + cell.size();
  return cell == "true" || cell == "false" ||
         (!cell.empty() && read_number(cell, value).ptr == end);
}

/// Whether the cell could be a column's name. A mistyped number, such as 1.5x or $3, could not.
bool is_word(const std::string& cell) {
  const auto starts_word = [](unsigned char byte) {
    return byte >= 0x80 || ((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z');
  };
  const std::size_t digit = std::min(cell.find_first_of(kDigits), cell.size());
  return std::any_of(cell.data(), cell.data() + digit, starts_word) && !is_number(cell) &&
         std::ranges::count(kMissingMarks, lower_case(cell)) == 0;
}

/// Whether a cell such as 1,234 or 12.345.678 could be a whole number in groups of three.
bool looks_grouped(std::string_view cell, char mark) {
  cell.remove_prefix(cell.starts_with('-') ? 1 : 0);
  const std::size_t first = cell.find(mark);
  if (first == 0 || first > 3 || cell[0] == '0' || (cell.size() - first) % 4 != 0) {
    return false;
  }
  for (std::size_t place = 0; place < cell.size(); ++place) {
    const bool is_mark = place >= first && (place - first) % 4 == 0;
    if (is_mark ? cell[place] != mark : kDigits.find(cell[place]) == kNowhere) {
      return false;
    }
  }
  return true;
}

bool starts_with_word(const Line& line) {
  const std::string_view text = without_spaces(
      line.text.substr(std::min(line.text.find_first_not_of(" \t,;\""), line.text.size())));
  return is_word(
      std::string(text.substr(0, text.find_first_of("\t,;\""))).substr(0, text.find(' ')));
}

/// Lines such as 1,5 may be two numbers or one.
bool are_commas_decimal(std::span<const Line> header, std::span<const Line> data,
                        std::optional<bool> given) {
  const auto may_be_one_number = [](const Line& line) {
    const std::string_view text = without_spaces(line.text);
    return is_number(std::string(text.substr(text.starts_with('+') ? 1 : 0)));
  };
  if (!std::ranges::all_of(data, may_be_one_number)) {
    return false;
  }
  if (given) {
    return *given;
  }
  if (!header.empty() && split_cells(header.back(), ',').cells.size() == 2) {
    return false;
  }
  const Line& line =
      *std::ranges::find_if(data, [](const Line& x) { return x.text.find(',') != kNowhere; });
  fail(ErrorCode::kMalformedFile,
       "line {}: {} may be two numbers, or one with a decimal comma; separate numbers with "
       "semicolons, or write decimal points",
       line.number, shown(line.text));
}

char find_separator(std::span<const Line> header, std::span<const Line> data,
                    std::optional<bool> commas_are_decimal) {
  for (const char separator : {';', '\t', ','}) {
    const bool separates = std::ranges::any_of(data, [&](const Line& line) {
      return split_cells({line.number, without_spaces(line.text)}, separator).cells.size() > 1;
    });
    if (separates) {
      return separator == ',' && are_commas_decimal(header, data, commas_are_decimal) ? '\t'
                                                                                      : separator;
    }
  }
  return ' ';
}

std::size_t count_filled(const Row& row) {
  return row.cells.size() - std::ranges::count(row.cells, "");
}

/// The lines before the data start with words. One that is shaped like the data, with numbers in
/// it, may be a row with a mistake.
void check_header(std::span<const Line> header, const Row& first, char separator) {
  for (const Line& line : header) {
    const Row row = split_cells(line, separator);
    if (count_filled(row) == count_filled(first) && std::ranges::any_of(row.cells, is_number)) {
      fail(ErrorCode::kMalformedFile,
           "line {} mixes words and numbers; if it is a title or a header, start it with '# '",
           line.number);
    }
    if (&line == &header.back() && row.cells.size() == first.cells.size() && row.cells[0].empty() &&
        !first.cells[0].empty()) {
      fail(ErrorCode::kMalformedFile,
           "the first column has no name in line {}, and may number the rows; remove or name it",
           line.number);
    }
  }
}

/// R's write.table numbers the rows, in a column that its header leaves out.
void reject_row_numbers(const Row& header, const std::vector<Row>& rows) {
  for (std::size_t place = 0; place < rows.size(); ++place) {
    if (count_filled(rows[place]) != count_filled(header) + 1 ||
        rows[place].cells[0] != std::to_string(place + 1)) {
      return;
    }
  }
  fail(ErrorCode::kMalformedFile,
       "line {} is a name short, and the first column may number the rows; remove or name it",
       header.line);
}

/// pandas writes a row of NaN as empty cells, and so does a spreadsheet for a row that only leaves
/// room. Dropping the first kind would shift every later result.
void reject_empty_rows(std::span<const Line> empty, std::span<const Line> header,
                       const std::vector<Row>& rows, char separator) {
  // Room under a title, or around a table that also has room at its left, is no row of the table.
  const bool has_title = !header.empty() && count_filled(split_cells(header.back(), separator)) <
                                                count_filled(rows[0]);
  const std::size_t above = header.empty() ? 0 : header.back().number;
  const std::size_t top = has_title || rows[0].cells[0].empty() ? rows[0].line : above;
  for (const Line& line : empty) {
    if (line.number > top && line.number < rows.back().line && separator != ' ' &&
        line.text.find(separator) != kNowhere) {
      fail(ErrorCode::kMalformedFile,
           "line {} is a row of empty cells; remove it, or for missing values write nan",
           line.number);
    }
  }
}

/// In a single column, a missing value is a blank line. But some files have one after every line.
void reject_gaps_in_column(std::span<const Line> empty, const std::vector<Row>& rows) {
  const auto gap = std::ranges::upper_bound(empty, rows[0].line, {}, &Line::number);
  if (rows[0].cells.size() > 1 || gap == empty.end() || gap->number > rows.back().line) {
    return;
  }
  for (std::size_t place = 1; place < rows.size(); ++place) {
    if (rows[place].line != rows[place - 1].line + 2) {
      fail(
          ErrorCode::kMalformedFile,
          "line {} is blank, and may be an empty cell; remove it, or for a missing value write nan",
          gap->number);
    }
  }
}

/// Drops the columns at both sides that are empty throughout, and checks that the rest are full.
void square_up(std::vector<Row>& rows) {
  std::size_t margin = kNowhere;
  for (Row& row : rows) {
    while (!row.cells.empty() && row.cells.back().empty()) {
      row.cells.pop_back();
    }
    const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
    margin = std::min<std::size_t>(margin, first - row.cells.begin());
  }
  const std::size_t width = rows[0].cells.size();
  for (Row& row : rows) {
    if (row.cells.size() != width) {
      fail(ErrorCode::kMalformedFile, "line {} has {} columns, but line {} has {}", row.line,
           row.cells.size(), rows[0].line, width);
    }
    row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(margin));
    if (const auto gap = std::ranges::find(row.cells, ""); gap != row.cells.end()) {
      fail(ErrorCode::kMalformedFile, "line {}: column {} is empty; for a missing value, write nan",
           row.line, margin + 1 + (gap - row.cells.begin()));
    }
  }
}

/// A table that pandas saved from an array has 0, 1, 2 and so on for its header.
void reject_numbered_header(const std::vector<Row>& rows, std::vector<std::string>& notes) {
  const std::vector<std::string>& first = rows[0].cells;
  const std::size_t start = first.size() > 1 && first[0].empty() ? 1 : 0;
  for (std::size_t column = start; column < first.size(); ++column) {
    if (first[column] != std::to_string(column - start)) {
      return;
    }
  }
  if (rows.size() == 1) {
    return;
  }
  // Many columns start with 0. But among fractions, pandas would have written 0.0.
  const auto has_point = [](const Row& row) { return row.cells[0].find('.') != kNowhere; };
  if (first.size() > 1 || std::all_of(rows.begin() + 1, rows.end(), has_point)) {
    fail(ErrorCode::kMalformedFile,
         "line {} counts from 0, so it may be data or pandas' header; remove it, or put a header "
         "of words above it",
         rows[0].line);
  }
  notes.push_back(message("the 0 in line {} is read as data, not as a header", rows[0].line));
}

/// How the cells use a comma, or a point.
struct MarkUse {
  /// Such as "line 3: '1,5'".
  std::string first;
  bool is_always_grouped = true;
};

MarkUse find_use(const std::vector<Row>& rows, char mark) {
  MarkUse use;
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      if (cell.find(mark) != kNowhere) {
        use.first = use.first.empty() ? message("line {}: {}", row.line, shown(cell)) : use.first;
        use.is_always_grouped = use.is_always_grouped && looks_grouped(cell, mark);
      }
    }
  }
  return use;
}

void normalize_numbers(std::vector<Row>& rows, char separator) {
  const MarkUse commas = find_use(rows, ',');
  const MarkUse points = find_use(rows, '.');
  if (!commas.first.empty() && !points.first.empty()) {
    fail(ErrorCode::kMalformedFile,
         "{} has a comma and {} a point; use one decimal mark, and none between thousands",
         commas.first, points.first);
  }
  // Where semicolons separate, a point is what stands between thousands.
  const MarkUse& use = commas.first.empty() && separator == ';' ? points : commas;
  if (!use.first.empty() && use.is_always_grouped) {
    fail(ErrorCode::kMalformedFile,
         "{} may be a fraction, or have a mark between thousands; remove such marks, or add a 0 "
         "to a fraction",
         use.first);
  }
  for (Row& row : rows) {
    for (std::string& cell : row.cells) {
      if (!is_number(cell)) {
        fail(ErrorCode::kMalformedFile, "line {}: {} is not a number", row.line, shown(cell));
      }
      std::ranges::replace(cell, ',', '.');
      cell = lower_case(std::move(cell));
    }
  }
}

}  // namespace

std::vector<Row> parse_rows(std::string_view bytes, std::optional<bool> commas_are_decimal,
                            std::vector<std::string>& notes) {
  const std::string text = with_plain_minus_signs(decode_text_file(bytes));
  const auto [lines, empty] = split_lines(text);
  const auto start = std::ranges::find_if_not(lines, starts_with_word);
  const std::span header(lines.begin(), start);
  const std::span data(start, lines.end());
  if (data.empty()) {
    fail(ErrorCode::kMalformedFile, "no line of it starts with a number{}",
         lines.empty() ? "" : "; the last is " + shown(lines.back().text));
  }
  const char separator = find_separator(header, data, commas_are_decimal);
  std::vector<Row> rows;
  for (const Line& line : data) {
    rows.push_back(split_cells(line, separator));
  }
  check_header(header, rows[0], separator);
  if (header.empty()) {
    reject_numbered_header(rows, notes);
  } else {
    reject_row_numbers(split_cells(header.back(), separator), rows);
    notes.push_back(message("the numbers start at line {}, after {}", data[0].number,
                            shown(header.back().text)));
  }
  reject_empty_rows(empty, header, rows, separator);
  reject_gaps_in_column(empty, rows);
  square_up(rows);
  normalize_numbers(rows, separator);
  return rows;
}

}  // namespace samebit::formats
