// A side is what `diff` compares samebit with: another runtime or back end, a second model, or
// stored results.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "diff/sides/runtime.h"

namespace samebit::diagnose {

struct Side {
  std::string name;
  /// A side either has stored runs, or can `record` a run on any inputs.
  std::vector<Recording> stored;
  std::function<Recording(const Inputs&)> record;
  /// Not null if it can run parts of the model too.
  std::shared_ptr<const OtherRuntime> runtime;
  /// For a second model: whether it quantizes or uses 16 bits between `known` and `name`.
  std::function<bool(const std::string& name, const Values& known)> narrows;
  std::vector<std::string> notes;
  /// samebit itself gave it the inputs and read its tensors, so no program can have mishandled
  /// them.
  bool is_runtime = false;
};

/// `description` is a runtime's or a back end's name, or the path of a library, a trace, a folder
/// of test data, an .npz file or a second model. The side refers to `model`.
Side open_side(const std::string& description, const Model& model, const SessionOptions& options);

/// Records the samples on samebit or, if `runtime` is not empty, on that other runtime.
Trace make_trace(const Model& model, const std::vector<Inputs>& samples, const std::string& runtime,
                 const SessionOptions& options);

}  // namespace samebit::diagnose
