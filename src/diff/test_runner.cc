#include "diff/test_runner.h"

#include <algorithm>

#include "base/format.h"
#include "base/thread_team.h"
#include "diff/causes/replays.h"

namespace samebit::diagnose {
namespace {

using Status = CaseResult::Status;

void add_problem(Status status, std::string problem, CaseResult& result) {
  result.status = std::max(result.status, status);
  result.problems.push_back(std::move(problem));
}

/// Whether the expected value is right, but for another output or in another layout.
std::string explain_mix_up(const Session& session, const std::vector<Value>& actual,
                           const Value& got, const Value& expected, Tolerance tolerance) {
  for (std::size_t index = 0; index < actual.size(); ++index) {
    if (!find_difference(actual[index], expected, tolerance)) {
      return message("; the expected data is that of output {}",
                     quote(session.declared_outputs()[index].name));
    }
  }
  if (!got.is_tensor()) {
    return {};
  }
  const Graph no_nodes;
  for (const auto& [name, tensor] :
       other_layouts(got.tensor(), Calculator(no_nodes, {.threads = 1}))) {
    if (!find_difference(tensor, expected, tolerance) ||
        !find_difference(tensor.reshaped(got.tensor().shape()), expected, tolerance)) {
      return "; the expected data is this output " + name;
    }
  }
  return {};
}

std::string name_of_set(const std::filesystem::path& folder) {
  return escaped((folder / "").parent_path().filename().string());
}

CaseResult run_data_set(const Session& session, const std::filesystem::path& folder,
                        Tolerance tolerance) {
  const std::string name = name_of_set(folder);
  CaseResult result;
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
      const std::string& output = session.declared_outputs()[index].name;
      if (std::ranges::count(data.outputs, output, &NamedValue::name) == 0) {
        result.notes.push_back(
            message("{}: output {} has no file, and is not compared", name, quote(output)));
      }
    }
    for (const auto& [output, expected] : data.outputs) {
      const auto place = std::ranges::find(session.declared_outputs(), output, &ValueInfo::name);
      const Value& got = actual[place - session.declared_outputs().begin()];
      if (const auto difference = find_difference(got, expected, tolerance)) {
        add_problem(Status::kFailed,
                    message("{}: output {}: {}{}", name, quote(output), *difference,
                            explain_mix_up(session, actual, got, expected, tolerance)),
                    result);
      }
    }
  } catch (const Error& error) {
    add_problem(Status::kError, message("{}: {}", name, error.what()), result);
  }
  return result;
}

void append(const CaseResult& part, CaseResult& whole) {
  whole.status = std::max(whole.status, part.status);
  for (const auto list : {&CaseResult::problems, &CaseResult::notes, &CaseResult::fingerprints}) {
    std::ranges::copy(part.*list, std::back_inserter(whole.*list));
  }
}

void run_data_sets(const Session& session, std::span<const std::filesystem::path> folders,
                   Tolerance tolerance, const TestSettings& settings, CaseResult& result) {
  const std::int64_t count = std::ssize(folders);
  std::vector<CaseResult> runs(count * settings.repeats);
  ThreadTeam(settings.concurrent_runs).for_each(std::ssize(runs), [&](std::int64_t run, int) {
    runs[run] = run_data_set(session, folders[run % count], tolerance);
  });
  for (std::int64_t set = 0; set < count; ++set) {
    append(runs[set], result);
    for (std::int64_t run = set + count; run < std::ssize(runs); run += count) {
      if (runs[run].fingerprints != runs[set].fingerprints) {
        add_problem(Status::kFailed,
                    message("{}: run {} does not give the bits of the first",
                            name_of_set(folders[set]), run / count + 1),
                    result);
        break;
      }
    }
  }
}

}  // namespace

Signature signature_of(const Session& session) {
  return {session.inputs(), session.optional_inputs(), session.declared_outputs()};
}

CaseResult run_test_case(const formats::TestCase& test_case, const TestSettings& settings) {
  CaseResult result;
  try {
    const Session session = Session::from_file(test_case.model, settings.session);
    if (test_case.data_sets.empty()) {
      fail(ErrorCode::kFileNotFound, "no folder beside {} holds input_N.pb or output_N.pb",
           quote(test_case.model.string()));
    }
    const formats::StatedTolerance stated = formats::read_tolerance(test_case);
    const Tolerance tolerance = {.absolute = stated.absolute.value_or(settings.tolerance.absolute),
                                 .relative = stated.relative.value_or(settings.tolerance.relative)};
    run_data_sets(session, test_case.data_sets, tolerance, settings, result);
  } catch (const Error& error) {
    add_problem(Status::kError, error.what(), result);
  }
  return result;
}

}  // namespace samebit::diagnose
