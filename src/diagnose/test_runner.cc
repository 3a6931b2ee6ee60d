#include "diagnose/test_runner.h"

#include <algorithm>

#include "base/format.h"

namespace samebit::diagnose {
namespace {

using Status = CaseResult::Status;

void add_problem(Status status, std::string problem, CaseResult& result) {
  result.status = std::max(result.status, status);
  result.problems.push_back(std::move(problem));
}

void run_data_set(const Session& session, const std::filesystem::path& folder, Tolerance tolerance,
                  CaseResult& result) {
  const std::string name = escaped((folder / "").parent_path().filename().string());
  try {
    const formats::TestData data = formats::read_test_data(folder, signature_of(session));
    for (const std::string& note : data.notes) {
      result.notes.push_back(message("{}: {}", name, note));
    }
    if (data.outputs.empty()) {
      fail(ErrorCode::kFileNotFound, "there is no output_N.pb to compare with");
    }
    // Pinned, so that a data set's result does not depend on those before it.
    const std::vector<Value> actual = session.run(data.inputs, {}, {.run_index = 0});
    result.fingerprints.push_back(fingerprint(actual));
    for (std::size_t index = 0; index < actual.size(); ++index) {
      const std::string& output = session.outputs()[index].name;
      if (std::ranges::count(data.outputs, output, &NamedValue::name) == 0) {
        result.notes.push_back(
            message("{}: output {} has no file, and is not compared", name, quote(output)));
      }
    }
    for (const auto& [output, expected] : data.outputs) {
      const auto place = std::ranges::find(session.outputs(), output, &ValueInfo::name);
      const Value& got = actual[place - session.outputs().begin()];
      if (const auto difference = find_difference(got, expected, tolerance)) {
        add_problem(Status::kFailed, message("{}: output {}: {}", name, quote(output), *difference),
                    result);
      }
    }
  } catch (const Error& error) {
    add_problem(Status::kError, message("{}: {}", name, error.what()), result);
  }
}

}  // namespace

formats::Signature signature_of(const Session& session) {
  return {session.inputs(), session.optional_inputs(), session.outputs()};
}

CaseResult run_test_case(const formats::TestCase& test_case, const SessionOptions& options,
                         Tolerance fallback) {
  CaseResult result;
  try {
    const Session session = Session::from_file(test_case.model, options);
    if (test_case.data_sets.empty()) {
      fail(ErrorCode::kFileNotFound, "no folder beside {} holds input_N.pb or output_N.pb",
           quote(test_case.model.string()));
    }
    const formats::StatedTolerance stated = formats::read_tolerance(test_case);
    const Tolerance tolerance = {.absolute = stated.absolute.value_or(fallback.absolute),
                                 .relative = stated.relative.value_or(fallback.relative)};
    for (const std::filesystem::path& folder : test_case.data_sets) {
      run_data_set(session, folder, tolerance, result);
    }
  } catch (const Error& error) {
    add_problem(Status::kError, error.what(), result);
  }
  return result;
}

}  // namespace samebit::diagnose
