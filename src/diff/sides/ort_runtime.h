// The real ONNX Runtime, through its C ABI. Each call has a process of its own, so that a crash
// ends only that.
#pragma once

#include <span>
#include <string>

#include "diff/sides/recording.h"

namespace samebit::diagnose {

class OrtRuntime {
 public:
  /// `library` is a path, or "onnxruntime" for the installed one that is not samebit's stand-in.
  OrtRuntime(const std::string& library, int threads);

  /// Such as "ONNX Runtime 1.32.0".
  const std::string& name() const { return name_; }

  /// Records the model's outputs and the tensors in `shown`, which become outputs, or a failure.
  Recording run(Model model, const Inputs& inputs, std::span<const std::string> shown = {},
                bool optimizes = true) const;

  /// Runs the model twice: as it is, and with every tensor as an output.
  Recording record(const Model& model, const Inputs& inputs) const;

 private:
  std::string library_;
  std::string name_;
  int threads_;
};

}  // namespace samebit::diagnose
