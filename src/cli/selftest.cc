// samebit selftest: whether this build gives the standard bits on this machine.
#include "selftest/selftest.h"

#include "base/format.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "samebit/session.h"

namespace samebit::cli {
namespace {

class Selftest : public Command {
 public:
  Help help() const override {
    return {"selftest",
            "Check that every CPU target, and any GPU, gives the standard bits on this machine",
            "samebit selftest"};
  }

  std::vector<Option> options() override { return {}; }

  Report execute() override {
    Progress progress("selftest");
    const std::vector<diagnose::SelftestResult> results = diagnose::run_selftest(
        [&](std::string_view family) { progress.update(std::string(family)); });
    Report report;
    Json rows = Json::array();
    std::size_t failures = 0;
    std::vector<std::string> places;
    for (const diagnose::SelftestResult& result : results) {
      if (result.family == results[0].family) {
        places.push_back(result.target);
      }
      rows.push_back(Json::object({{"family", result.family},
                                   {"kernel", result.kernel},
                                   {"target", result.target},
                                   {"fingerprint", result.fingerprint},
                                   {"expected", result.expected}}));
      if (!result.passed()) {
        ++failures;
        report.text +=
            message("FAIL kernel '{}' on {}: the {} models give {}, not {}\n", result.kernel,
                    result.target, result.family, result.fingerprint, result.expected);
      }
    }
    report.status = failures == 0 ? ExitStatus::kSuccess : ExitStatus::kFinding;
    report.text +=
        message("{} of {} are those of numerics version {}, on {}\n", results.size() - failures,
                show_count(results.size(), "fingerprint"), numerics_version(), join(places));
    report.json = Json::object(
        {{"passed", failures == 0}, {"numerics", numerics_version()}, {"results", rows}});
    return report;
  }
};

}  // namespace

std::unique_ptr<Command> selftest_command() {
  return std::make_unique<Selftest>();
}

}  // namespace samebit::cli
