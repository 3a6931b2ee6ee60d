// ONNX's test-case folders: a model, and beside it data sets, each a folder of input_N.pb and
// output_N.pb files. A file binds by the name inside it, and by N only where it has none.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace samebit::formats {

struct TestData {
  /// In the order of the files.
  std::vector<NamedValue> inputs;
  std::vector<NamedValue> outputs;
  /// One sentence for each file that was not bound as both its name and its position say.
  std::vector<std::string> notes;
};

/// `folder` is a data set, or a case, whose first data set is then read. Positions do not count
/// the optional inputs.
TestData read_test_data(const std::filesystem::path& folder, const Signature& signature);

/// As above, with the signature of the case's own model. Where there is no model, every file must
/// hold a tensor that has a name.
TestData read_test_data(const std::filesystem::path& folder);

struct TestCase {
  std::filesystem::path model;
  std::vector<std::filesystem::path> data_sets;
};

/// The cases in `folder` and below it, sorted by path. A model or a data set stands for its case.
std::vector<TestCase> find_test_cases(const std::filesystem::path& folder);

struct StatedTolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
};

/// Throws unless the text is a finite number that is not negative.
double parse_tolerance(std::string_view text);

/// What a case's config.txt says, or else its data.json.
StatedTolerance read_tolerance(const TestCase& test_case);

}  // namespace samebit::formats
