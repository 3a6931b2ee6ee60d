// Finds cases and reads their settings. test_data.cc binds their files.
#include "formats/data/test_case.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/parse.h"
#include "base/text.h"
#include "formats/data/folder.h"
#include "formats/data/json.h"
#include "formats/source.h"

namespace samebit::formats {
namespace {

namespace fs = std::filesystem;

void collect_cases(const fs::path& folder, std::vector<fs::path>& ancestors,
                   std::vector<TestCase>& cases) {
  std::error_code ignored;
  const fs::path real = fs::canonical(folder, ignored);
  if (std::ranges::count(ancestors, real) != 0) {
    return;  // A link leads back up.
  }
  for (const fs::path& model : models_in(folder)) {
    cases.push_back({model, data_sets_in(folder)});
  }
  ancestors.push_back(real);
  for (const fs::path& entry : list_folder(folder)) {
    if (fs::is_directory(entry, ignored)) {
      collect_cases(entry, ancestors, cases);
    }
  }
  ancestors.pop_back();
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

void read_config(std::string_view bytes, StatedTolerance& tolerance) {
  std::string text = decode_text_file(bytes);
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::string_view setting = trimmed(std::string_view(line).substr(0, line.find('#')));
    const std::size_t mark = setting.find_first_of(":=");
    if (mark == std::string_view::npos && !setting.empty()) {
      fail(ErrorCode::kMalformedFile, "the line {} is not of the form key:value", quote(setting));
    }
    const std::string_view key = trimmed(setting.substr(0, mark));
    if (key == "per_sample_tolerance") {
      tolerance.absolute = parse_tolerance(trimmed(setting.substr(mark + 1)));
    } else if (key == "relative_per_sample_tolerance") {
      tolerance.relative = parse_tolerance(trimmed(setting.substr(mark + 1)));
    }
  }
}

void read_json(std::string_view bytes, StatedTolerance& tolerance) {
  const Json json = parse_json(bytes);
  if (!json.is_object()) {
    fail(ErrorCode::kMalformedFile, "it is not a JSON object");
  }
  if (json.contains("atol")) {
    tolerance.absolute = parse_tolerance(text_of(json["atol"]));
  }
  if (json.contains("rtol")) {
    tolerance.relative = parse_tolerance(text_of(json["rtol"]));
  }
}

}  // namespace

std::vector<TestCase> find_test_cases(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_regular_file(folder, ignored)) {
    return {{folder, data_sets_in(parent_of(folder))}};
  }
  std::vector<TestCase> cases;
  std::vector<fs::path> ancestors;
  collect_cases(folder, ancestors, cases);
  if (cases.empty() && is_data_set(folder)) {
    for (const fs::path& model : models_in(parent_of(folder))) {
      cases.push_back({model, {folder}});
    }
  }
  return cases;
}

double parse_tolerance(std::string_view text) {
  const double tolerance = parse_number<double>(text).value_or(-1);
  if (!std::isfinite(tolerance) || tolerance < 0) {
    fail(ErrorCode::kInvalidArgument, "a tolerance is a number of at least 0, not {}", quote(text));
  }
  return tolerance;
}

StatedTolerance read_tolerance(const TestCase& test_case) {
  StatedTolerance tolerance;
  const auto read_if_present = [&](std::string_view name, const auto& read) {
    const fs::path path = test_case.model.parent_path() / name;
    if (std::error_code ignored; fs::exists(path, ignored)) {
      const SharedBytes bytes = read_file(path);
      within("cannot read " + quote(path.string()), [&] { read(bytes.view, tolerance); });
    }
  };
  read_if_present("data.json", read_json);
  read_if_present("config.txt", read_config);
  return tolerance;
}

}  // namespace samebit::formats
