// samebit test: runs ONNX test-case folders.
#include <algorithm>
#include <array>
#include <mutex>

#include "base/format.h"
#include "base/thread_team.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "diff/test_runner.h"
#include "formats/data/folder.h"

namespace samebit::cli {
namespace {

using diagnose::CaseResult;

constexpr int kMostAtOnce = 256;
constexpr int kMostRepeats = 100'000;

struct Verdict {
  std::string_view name;
  ExitStatus status;
};

/// In the order of CaseResult::Status.
constexpr std::array<Verdict, 3> kVerdicts = {{
    {"passed", ExitStatus::kSuccess},
    {"failed", ExitStatus::kFinding},
    {"error", ExitStatus::kError},
}};

/// The case's folder if its model is called model.onnx, and else the model's path.
std::string label_of(const formats::TestCase& test_case) {
  const std::filesystem::path& model = test_case.model;
  const bool is_usual = model.filename() == "model.onnx" && model.has_parent_path();
  return (is_usual ? model.parent_path() : model).string();
}

/// As onnx_test_runner names cases: by their folder, with or without "test_".
bool has_name(const formats::TestCase& test_case, const std::string& name) {
  const std::string folder =
      formats::parent_of(absolute(test_case.model)).parent_path().filename().string();
  return folder == name || folder == "test_" + name;
}

class Test : public Command {
 public:
  Help help() const override {
    return {"test", "Run ONNX test-case folders, and compare with their stored outputs",
            "samebit test tests/exported --atol 1e-6"};
  }

  std::vector<Option> options() override {
    std::vector<Option> options = {
        {"DIR", "", "A case, a data set, or a folder to search for cases",
         [this](const std::string& folder) { folders_.push_back(folder); }, true},
        {"-a,--atol", "X", "Absolute tolerance where a case states none; default 1e-3",
         [this](const std::string& text) {
           settings_.tolerance.absolute = formats::parse_tolerance(text);
         }},
        {"-t,--rtol", "X", "Relative tolerance where a case states none; default 1e-3",
         [this](const std::string& text) {
           settings_.tolerance.relative = formats::parse_tolerance(text);
         }},
        {"-n,--name", "NAME", "Run only the case in a folder of this name, with or without test_",
         [this](const std::string& name) { names_.push_back(name); }, true},
        {"-j,--jobs", "N", "Cases to run at once; default 1", count_into(jobs_, 1, kMostAtOnce)},
        {"-c,--concurrent", "N", "Runs of one case to do at once; default 1",
         count_into(settings_.concurrent_runs, 1, kMostAtOnce)},
        {"-r,--repeat", "N", "Runs of each data set, which must give the same bits; default 1",
         count_into(settings_.repeats, 1, kMostRepeats)},
        {"-e,--provider", "NAME", "Another name for --backend",
         [this](const std::string& name) { settings_.session.backend = name; }},
        {"-o,--optimization", "N", "Has no effect, since no optimisation changes a result",
         [](const std::string& level) { parse_count(level, 0, 99); }},
    };
    add_session_options(settings_.session, options);
    return options;
  }

  Report execute() override {
    Progress progress("looking for cases");
    const std::vector<formats::TestCase> cases = find_cases();
    Report report;
    Json results = Json::array();
    std::array<int, kVerdicts.size()> counts{};
    for (const CaseResult& result : run_all(cases, progress)) {
      const formats::TestCase& test_case = cases[results.size()];
      const std::string label = escaped(label_of(test_case));
      const auto rank = static_cast<std::size_t>(result.status);
      ++counts.at(rank);
      report.status = std::max(report.status, kVerdicts.at(rank).status);
      report.text += message("{:<7} {}\n", kVerdicts.at(rank).name, label);
      for (const std::string& note : result.notes) {
        report.text += message("        note: {}\n", note);
      }
      for (const std::string& problem : result.problems) {
        report.text += message("        {}\n", problem);
      }
      results.push_back(Json::object({{"name", label_of(test_case)},
                                      {"status", kVerdicts.at(rank).name},
                                      {"problems", result.problems},
                                      {"notes", result.notes},
                                      {"fingerprints", result.fingerprints}}));
    }
    const auto [passed, failed, errors] = counts;
    report.text += message("{} passed, {} failed, {} could not run\n", passed, failed, errors);
    report.json = Json::object(
        {{"passed", passed}, {"failed", failed}, {"errors", errors}, {"cases", results}});
    return report;
  }

 private:
  std::vector<CaseResult> run_all(const std::vector<formats::TestCase>& cases,
                                  Progress& progress) const {
    std::vector<CaseResult> results(cases.size());
    std::mutex mutex;
    std::size_t started = 0;
    ThreadTeam(jobs_).for_each(std::ssize(cases), [&](std::int64_t index, int /*worker*/) {
      std::unique_lock lock(mutex);
      progress.update(
          message("case {} of {}: {}", ++started, cases.size(), escaped(label_of(cases[index]))));
      lock.unlock();
      results[index] = diagnose::run_test_case(cases[index], settings_);
    });
    return results;
  }

  std::vector<formats::TestCase> find_cases() const {
    std::vector<formats::TestCase> cases;
    for (const std::string& folder : folders_) {
      const std::vector<formats::TestCase> found = formats::find_test_cases(folder);
      if (found.empty()) {
        fail(ErrorCode::kFileNotFound,
             "{} holds no test case: there is no .onnx or .ort file in or below it", quote(folder));
      }
      cases.insert(cases.end(), found.begin(), found.end());
    }
    for (const std::string& name : names_) {
      if (std::ranges::none_of(cases, [&](const auto& found) { return has_name(found, name); })) {
        fail(ErrorCode::kInvalidArgument, "--name: no case is called {}", quote(name));
      }
    }
    std::erase_if(cases, [&](const formats::TestCase& found) {
      return !names_.empty() &&
             std::ranges::none_of(names_, [&](const auto& name) { return has_name(found, name); });
    });
    return cases;
  }

  std::vector<std::string> folders_;
  std::vector<std::string> names_;
  int jobs_ = 1;
  diagnose::TestSettings settings_;
};

}  // namespace

std::unique_ptr<Command> test_command() {
  return std::make_unique<Test>();
}

}  // namespace samebit::cli
