// Another runtime, through its C interface. Each call has a process of its own, so that a crash
// ends only that.
#pragma once

#include <span>
#include <string>

#include "diff/sides/recording.h"

namespace samebit::diagnose {

struct Driver;

class OtherRuntime {
 public:
  /// Whether this is "onnxruntime" or "openvino".
  static bool is_name(std::string_view description);

  /// `library` is a path, or a name for the installed runtime. samebit's stand-in is passed over.
  OtherRuntime(const std::string& library, int threads);

  /// Such as "ONNX Runtime 1.32.0".
  const std::string& name() const { return name_; }
  bool can_stop_optimizing() const;

  /// Records the model's outputs and the tensors in `shown`, which become outputs, or a failure.
  /// It uses one thread by default, since QEMU cannot start more in the child of a process that has
  /// some.
  Recording run(Model model, const Inputs& inputs, std::span<const std::string> shown = {},
                bool optimizes = true, int threads = 1) const;

  /// Runs the model twice: as it is, and with names_to_show() as outputs.
  Recording record(const Model& model, const Inputs& inputs) const;

 private:
  const Driver* driver_;
  std::string library_;
  std::string name_;
  int threads_;
};

}  // namespace samebit::diagnose
