// samebit diff: where and why two runs of a model part.
#include "diff/diff.h"

#include <algorithm>

#include "base/format.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/samples.h"
#include "diff/report/report.h"

namespace samebit::cli {
namespace {

std::string progress_bar(std::size_t done, std::size_t all) {
  constexpr std::size_t kBarLength = 20;
  return message("[{:<{}}]", std::string(kBarLength * done / all, '#'), kBarLength);
}

class Diff : public Command {
 public:
  Help help() const override {
    return {"diff", "Say where and why another runtime, trace or model gives other numbers",
            "samebit diff model.onnx --against onnxruntime --data inputs.npz --html report.html"};
  }

  std::vector<Option> options() override {
    std::vector<Option> options = samples_.options();
    options.push_back({"--against", "X",
                       "`onnxruntime`, `openvino` or such a library, a trace, test data, an .npz "
                       "file, a back end or a "
                       "second model. Given twice, the two are compared",
                       [this](const std::string& side) { sides_.push_back(side); }, true});
    options.push_back({"--rtol", "X", "The outputs' relative tolerance; default 0.001",
                       [this](const std::string& text) {
                         tolerance_.relative = formats::parse_tolerance(text);
                       }});
    options.push_back({"--atol", "X",
                       "Their absolute tolerance; by default --rtol times their median size",
                       [this](const std::string& text) {
                         tolerance_.absolute = formats::parse_tolerance(text);
                       }});
    std::ranges::for_each(options, [this](Option& option) { remember(option); });
    options.push_back(
        {"--html", "FILE", "Also write a page", [this](const std::string& path) { page_ = path; }});
    options.push_back({"--reproducer", "DIR", "Write a test case for each finding",
                       [this](const std::string& path) { reproducers_ = path; }});
    return options;
  }

  Report execute() override {
    if (sides_.empty()) {
      fail(ErrorCode::kInvalidArgument, "--against is required; see `samebit diff --help`");
    }
    Report report;
    Progress progress("loading");
    const Model model = samples_.load();
    std::vector<diagnose::Side> sides;
    for (const std::string& side : sides_) {
      sides.push_back(diagnose::open_side(side, model, samples_.session()));
    }
    const bool brings_inputs = std::ranges::any_of(sides, [](const diagnose::Side& side) {
      return !side.stored.empty() && !side.stored.front().inputs.empty();
    });
    diagnose::Diagnosis diagnosis = diagnose::diff(
        model, sides,
        brings_inputs && !samples_.are_given() ? std::vector<diagnose::Inputs>()
                                               : samples_.gather(model, report.notes),
        samples_.session(), tolerance_,
        [&](std::size_t done, std::size_t all, const std::string& what) {
          progress.update(message("{} {}", progress_bar(done, all), what));
        });
    diagnosis.command = words_;
    report.status = diagnosis.findings.empty() ? ExitStatus::kSuccess : ExitStatus::kFinding;
    report.text = to_text(diagnosis);
    report.json = to_json(diagnosis);
    report.notes.insert(report.notes.end(), diagnosis.notes.begin(), diagnosis.notes.end());
    if (!page_.empty()) {
      write_page(page_, diagnosis);
    }
    if (!reproducers_.empty()) {
      const std::vector<std::string> folders = write_reproducers(reproducers_, diagnosis);
      report.json["reproducers"] = folders;
      report.text += message("Reproducers: {} in {}.\n", folders.size(), quote(reproducers_));
    }
    return report;
  }

 private:
  /// Makes the option note how it was given, for remedies that run this command again.
  void remember(Option& option) {
    option.take = [this, plain = option](const std::string& value) {
      if (plain.name.starts_with("--")) {
        words_.push_back(plain.value_name.empty() ? plain.name : plain.name + "=" + value);
      } else {
        words_.insert(words_.begin() + 1, value.starts_with('-') ? "./" + value : value);
      }
      plain.take(value);
    };
  }

  std::vector<std::string> words_ = {"diff"};
  diagnose::StatedTolerance tolerance_;
  Samples samples_;
  std::vector<std::string> sides_;
  std::string page_;
  std::string reproducers_;
};

}  // namespace

std::unique_ptr<Command> diff_command() {
  return std::make_unique<Diff>();
}

}  // namespace samebit::cli
