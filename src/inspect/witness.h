// Under `samebit exec`, says that a session which stands in for ONNX Runtime's has run, and with
// --capture saves its first runs as a test case. Anywhere else it does nothing.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/fork.h"
#include "base/function_ref.h"
#include "graph/model.h"

namespace samebit::diagnose {

class Witness {
 public:
  /// Call it once, with the model as it was read. Returns that model.
  Model meet(Model model);

  /// Calls `run`, which runs the model on these inputs. No names stand for all of its outputs.
  /// Any number of threads may be here at once. A failure to save never fails the run.
  std::vector<Value> watch(const std::vector<NamedValue>& inputs,
                           const std::vector<std::string>& output_names,
                           FunctionRef<std::vector<Value>()> run);

 private:
  /// Makes the folder of the next data set. Absent once the case has enough of them.
  std::optional<std::filesystem::path> claim_data_set();

  std::string name_;
  std::atomic<bool> is_unreported_ = false;
  std::atomic<bool> is_capturing_ = false;
  Signature signature_;
  ForkSafeMutex mutex_;
  /// Held until the first run saves it, in a folder of `folder_` that then takes its place.
  std::optional<Model> model_;
  std::filesystem::path folder_;
};

}  // namespace samebit::diagnose
