// samebit trace: records runs in one file, for `diff` to compare elsewhere.
#include "base/format.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/samples.h"
#include "diff/sides/side.h"

namespace samebit::cli {
namespace {

class Trace : public Command {
 public:
  Help help() const override {
    return {
        "trace", "Record every tensor of a run in one file",
        "samebit trace model.onnx --data inputs.npz --runtime onnxruntime --output board.trace"};
  }

  std::vector<Option> options() override {
    std::vector<Option> options = samples_.options();
    options.push_back({"--output", "FILE", "Where to write the trace",
                       [this](const std::string& path) { output_ = path; }});
    options.push_back({"--runtime", "PATH",
                       "Record `onnxruntime` or `openvino` as installed, or such a library",
                       [this](const std::string& library) { runtime_ = library; }});
    options.push_back({"--hashes-only", "",
                       "Keep fingerprints and statistics, and no values but the inputs",
                       [this](const std::string&) { hashes_only_ = true; }});
    return options;
  }

  Report execute() override {
    if (output_.empty()) {
      fail(ErrorCode::kInvalidArgument, "--output is required; see `samebit trace --help`");
    }
    Report report;
    const Progress progress("recording");
    const Model model = samples_.load();
    const diagnose::Trace trace = diagnose::make_trace(model, samples_.gather(model, report.notes),
                                                       runtime_, samples_.session());
    diagnose::write_trace(output_, trace, hashes_only_);
    const std::size_t tensors = trace.samples.front().tensors.size();
    report.text =
        message("recorded {} in {}, from {} on {}\n", show_count(tensors, "tensor"),
                show_count(trace.samples.size(), "sample"), trace.runtime, trace.platform);
    report.json = Json::object({{"runtime", trace.runtime},
                                {"platform", trace.platform},
                                {"samples", trace.samples.size()},
                                {"tensors", tensors}});
    return report;
  }

 private:
  Samples samples_;
  std::string output_;
  std::string runtime_;
  bool hashes_only_ = false;
};

}  // namespace

std::unique_ptr<Command> trace_command() {
  return std::make_unique<Trace>();
}

}  // namespace samebit::cli
