// samebit test: runs ONNX test-case folders.
#include <array>

#include "base/format.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "diagnose/test_runner.h"

namespace samebit::cli {
namespace {

using diagnose::CaseResult;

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

/// The folder, where the model has the usual name.
std::string label_of(const formats::TestCase& test_case) {
  const std::filesystem::path& model = test_case.model;
  const bool is_usual = model.filename() == "model.onnx" && model.has_parent_path();
  return (is_usual ? model.parent_path() : model).string();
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
         [this](const std::string& text) { tolerance_.absolute = formats::parse_tolerance(text); }},
        {"-t,--rtol", "X", "Relative tolerance where a case states none; default 1e-3",
         [this](const std::string& text) { tolerance_.relative = formats::parse_tolerance(text); }},
    };
    add_session_options(session_, options);
    return options;
  }

  Report execute() override {
    Progress progress("looking for cases");
    const std::vector<formats::TestCase> cases = find_cases();
    Report report;
    Json results(Json::Kind::kArray);
    std::array<int, kVerdicts.size()> counts{};
    for (const formats::TestCase& test_case : cases) {
      const std::string label = escaped(label_of(test_case));
      progress.update(
          message("case {} of {}: {}", results.items().size() + 1, cases.size(), label));
      const CaseResult result = diagnose::run_test_case(test_case, session_, tolerance_);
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
                                      {"problems", Json::array(result.problems)},
                                      {"notes", Json::array(result.notes)},
                                      {"fingerprints", Json::array(result.fingerprints)}}));
    }
    const auto [passed, failed, errors] = counts;
    report.text += message("{} passed, {} failed, {} could not run\n", passed, failed, errors);
    report.json = Json::object(
        {{"passed", passed}, {"failed", failed}, {"errors", errors}, {"cases", results}});
    return report;
  }

 private:
  std::vector<formats::TestCase> find_cases() const {
    std::vector<formats::TestCase> cases;
    for (const std::string& folder : folders_) {
      const std::vector<formats::TestCase> found = formats::find_test_cases(folder);
      if (found.empty()) {
        fail(ErrorCode::kFileNotFound,
             "{} holds no test case: there is no .onnx file in or below it", quote(folder));
      }
      cases.insert(cases.end(), found.begin(), found.end());
    }
    return cases;
  }

  std::vector<std::string> folders_;
  diagnose::Tolerance tolerance_ = diagnose::kDefaultTolerance;
  SessionOptions session_;
};

}  // namespace

std::unique_ptr<Command> test_command() {
  return std::make_unique<Test>();
}

}  // namespace samebit::cli
