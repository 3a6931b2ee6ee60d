// Loads an ONNX model and runs it. This header brings in the whole public API.
//
//   auto session = samebit::Session::from_file("model.onnx");
//   auto outputs = session.run({{"x", samebit::Tensor::of<float>({1, 2}, {0.5F, 2.0F})}});
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "samebit/error.h"
#include "samebit/export.h"
#include "samebit/limits.h"
#include "samebit/model_info.h"
#include "samebit/profile.h"
#include "samebit/value.h"

namespace samebit {

class Engine;
struct Environment;

/// Only `seed` and `quantizes_activations` can change a bit of any output.
struct SessionOptions {
  /// "cpu", "reference" or "cuda".
  std::string backend = "cpu";
  /// One of targets(). Empty means $SAMEBIT_TARGET if that is set, or else the fastest.
  std::string target;
  /// Threads that one run may use, the caller's included. 0 means one for each available CPU.
  int threads = 0;
  /// The seed for random operators that have none of their own.
  std::uint64_t seed = 0;
  /// Reads the model's files into memory, so that they may change or go once it has loaded. Without
  /// this they are mapped, and must stay as they are for as long as the session lives.
  bool copy_files = true;
  /// For the back end "cuda": which GPU, and the most bytes to take on it, or 0 for no limit.
  int device_id = 0;
  std::uint64_t gpu_mem_limit = 0;
  /// Keeps a run's working memory for the next, which is then quicker.
  bool keeps_memory = true;
  /// Lets MatMulNBits quantize its activations where the model's `accuracy_level` allows that.
  bool quantizes_activations = true;
  /// For samebit's own front ends, which add custom operators to one. Null means the shared one.
  std::shared_ptr<const Environment> environment;
};

struct RunOptions {
  /// Once this is true, the run ends with ErrorCode::kCancelled.
  const std::atomic<bool>* cancel = nullptr;
  /// Pins the counter that random operators read, which otherwise advances with each run.
  std::optional<std::uint64_t> run_index;
  /// Receives one entry for each step of the run.
  Profile* profile = nullptr;
  /// At this time, the run ends with ErrorCode::kCancelled.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  /// If false, the session frees all its idle working memory when this run ends.
  bool keeps_memory = true;
};

/// Any number of threads may run one session at once. Copies share the loaded model.
class SAMEBIT_API Session {
 public:
  /// Reads an .onnx or an .ort file.
  static Session from_file(const std::filesystem::path& path, const SessionOptions& options = {});

  /// Copies the bytes. External data, if the model has any, is looked for in `data_folder`.
  static Session from_bytes(std::span<const std::byte> bytes, const SessionOptions& options = {},
                            const std::filesystem::path& data_folder = {});

  /// For samebit's own front ends, which build or inspect a model before they run it.
  explicit Session(std::shared_ptr<const Engine> engine);

  /// The inputs that have no initializer.
  const std::vector<ValueInfo>& inputs() const;
  /// Whether every run must give this input. It need not if the input has an initializer or an
  /// optional type, or if no node reads it and it is no output.
  bool needs_input(const std::string& name) const;
  /// The inputs that have an initializer, which a run may override.
  const std::vector<ValueInfo>& optional_inputs() const;
  /// With the ranks and sizes that can be inferred where the model declares none, or only a name.
  /// The first call works those out, which takes milliseconds.
  const std::vector<ValueInfo>& outputs() const;
  /// As outputs(), but with the shapes as the model declares them, and so at no cost.
  const std::vector<ValueInfo>& declared_outputs() const;
  const ModelMetadata& metadata() const;
  /// The options in force, with `target` and `threads` resolved.
  const SessionOptions& options() const;

  /// Computes the named values, or all of outputs() if none is named. A name may be that of any
  /// tensor in the main graph; asking for one never changes another. The results belong to the
  /// caller.
  std::vector<Value> run(const std::vector<NamedValue>& inputs,
                         const std::vector<std::string>& output_names = {},
                         const RunOptions& options = {}) const;

  /// As run(), but writes into the caller's tensors, which must have the outputs' types and shapes
  /// and must not overlap each other. An output whose value is none is allocated as usual. A tensor
  /// may overlap an input: the results are still those of the inputs as they were, and attention's
  /// caches and operators such as TensorScatter then change that memory in place.
  /// docs/generation.md says what such a cache holds. After an error, any other tensor may hold any
  /// elements.
  std::vector<Value> run_into(const std::vector<NamedValue>& inputs,
                              const std::vector<NamedValue>& outputs,
                              const RunOptions& options = {}) const;

 private:
  std::shared_ptr<const Engine> engine_;
};

/// The release, such as "0.1.0".
SAMEBIT_API std::string_view version();
/// Output bits are the same in all releases that share this number.
SAMEBIT_API int numerics_version();
/// The back ends that can be chosen. "cuda" needs a build with nvcc, and NVIDIA's driver.
SAMEBIT_API std::vector<std::string> backends();
/// The CPU targets that this machine can run, fastest first.
SAMEBIT_API std::vector<std::string> targets();
/// The target that a session gets by default. Throws if $SAMEBIT_TARGET is not one of targets().
SAMEBIT_API std::string default_target();

}  // namespace samebit
