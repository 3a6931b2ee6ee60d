// samebit check: what in a model will misbehave on other runtimes.
#include "diff/check/check.h"

#include "base/format.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/samples.h"
#include "diff/check/repair.h"
#include "diff/report/report.h"
#include "formats/model/onnx_writer.h"

namespace samebit::cli {
namespace {

class Check : public Command {
 public:
  Help help() const override {
    return {"check", "Find what will misbehave on other runtimes, and repair it",
            "samebit check model.onnx --fix int8-saturation --output repaired.onnx"};
  }

  std::vector<Option> options() override {
    std::vector<Option> options = samples_.options();
    options.push_back({"--fix", "CAUSE",
                       "Repair int8-saturation, floor-division, atan2-at-zero or batch-coupling",
                       [this](const std::string& cause) { cause_ = cause; }});
    options.push_back({"--node", "NAME", "Repair this node, instead of all that are found",
                       [this](const std::string& name) { nodes_.push_back(name); }, true});
    options.push_back({"--output", "FILE", "Where to write the repaired copy",
                       [this](const std::string& path) { output_ = path; }});
    return options;
  }

  Report execute() override {
    if (cause_.empty() != output_.empty() || (cause_.empty() && !nodes_.empty())) {
      fail(ErrorCode::kInvalidArgument, "--fix and --output go together, and --node needs both");
    }
    Report report;
    const Progress progress("checking");
    const Model model = samples_.load();
    const diagnose::Diagnosis diagnosis =
        diagnose::check(model,
                        samples_.are_given() ? samples_.gather(model, report.notes)
                                             : std::vector<diagnose::Inputs>(),
                        samples_.session());
    report.notes.insert(report.notes.end(), diagnosis.notes.begin(), diagnosis.notes.end());
    report.json = to_json(diagnosis);
    if (cause_.empty()) {
      report.status = diagnosis.findings.empty() ? ExitStatus::kSuccess : ExitStatus::kFinding;
      report.text = to_text(diagnosis);
      return report;
    }
    const diagnose::Repair repair = diagnose::repair(model, diagnosis, cause_, nodes_);
    formats::write_model(output_, repair.model);
    report.json["repaired"] = repair.nodes;
    report.text = message("repaired {} at {}, in {}\n", cause_,
                          show_count(repair.nodes.size(), "node"), quote(output_));
    return report;
  }

 private:
  Samples samples_;
  std::string cause_;
  std::vector<std::string> nodes_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> check_command() {
  return std::make_unique<Check>();
}

}  // namespace samebit::cli
