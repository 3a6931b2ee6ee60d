// A side is what `diff` compares samebit with: ONNX Runtime, another back end, a second model, or
// stored results.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "diff/sides/ort_runtime.h"

namespace samebit::diagnose {

struct Side {
  std::string name;
  /// A side either has stored runs, or can `record` a run on any inputs.
  std::vector<Recording> stored;
  std::function<Recording(const Inputs&)> record;
  /// Not null if it can run parts of the model too.
  std::shared_ptr<const OrtRuntime> runtime;
  /// For a second model: whether it quantizes or uses 16 bits between `known` and `name`.
  std::function<bool(const std::string& name, const Values& known)> narrows;
  std::vector<std::string> notes;
};

/// `description` is "onnxruntime", a back end's name, or the path of a library, a trace, a folder
/// of test data, an .npz file or a second model. The side refers to `model`.
Side open_side(const std::string& description, const Model& model, const SessionOptions& options);

/// Records the samples on samebit or, if `runtime` is not empty, on that ONNX Runtime.
Trace make_trace(const Model& model, const std::vector<Inputs>& samples, const std::string& runtime,
                 const SessionOptions& options);

}  // namespace samebit::diagnose
