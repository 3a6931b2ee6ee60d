// samebit run: a model's outputs and their fingerprint.
#include "base/format.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/presentation.h"
#include "cli/progress.h"

namespace samebit::cli {
namespace {

class Run : public Command {
 public:
  Help help() const override {
    return {"run", "Run a model, and print its outputs and their fingerprint",
            "samebit run model.onnx --input x=x.npy --input 'mask=[[1, 1, 0]]'"};
  }

  std::vector<Option> options() override { return invocation_.options(); }

  Report execute() override {
    Report report;
    Progress progress("loading " + quote(invocation_.model().filename().string()));
    const Session session = invocation_.load();
    const std::vector<NamedValue> inputs = invocation_.gather_inputs(session, report.notes);
    progress.update("running");
    const std::vector<Value> results = session.run(inputs, invocation_.tensors());

    Json outputs = Json::array();
    for (const NamedValue& output : invocation_.deliver(session, results)) {
      report.text += show_value(output);
      outputs.push_back(value_to_json(output));
    }
    const std::string digits = fingerprint(results);
    report.text += message("fingerprint: {}\n", digits);
    report.json = Json::object({{"fingerprint", digits}, {"outputs", outputs}});
    return report;
  }

 private:
  Invocation invocation_;
};

}  // namespace

std::unique_ptr<Command> run_command() {
  return std::make_unique<Run>();
}

}  // namespace samebit::cli
