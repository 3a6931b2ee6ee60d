// What stands behind a Session: a lowered model, its back end, its threads, and the plans compiled
// so far. A front end that already holds a Model makes an Engine, and a Session of that.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/fork.h"
#include "base/thread_team.h"
#include "cpu/kernels.h"
#include "graph/model.h"
#include "runtime/backends.h"
#include "samebit/session.h"

namespace samebit {

class Executable;
class IdleRunMemory;
class RunMemory;
class ShapeError;
class SharedConstants;
struct Destinations;
struct LoweredGraph;
struct Run;

class Engine {
 public:
  /// Lowers the model and compiles it for its own outputs. Throws if it cannot be run.
  Engine(Model model, const SessionOptions& options);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const std::vector<ValueInfo>& inputs() const { return signature_.inputs; }
  const std::vector<ValueInfo>& optional_inputs() const { return signature_.optional_inputs; }
  const std::vector<ValueInfo>& outputs() const { return signature_.outputs; }
  /// As outputs(), with the shapes that can be inferred. The first call does that.
  const std::vector<ValueInfo>& inferred_outputs() const;
  bool needs_input(const std::string& name) const;
  const ModelMetadata& metadata() const { return metadata_; }
  const SessionOptions& options() const { return options_; }

  std::vector<Value> run(const std::vector<NamedValue>& inputs,
                         const std::vector<std::string>& output_names,
                         const RunOptions& options) const;
  std::vector<Value> run_into(const std::vector<NamedValue>& inputs,
                              const std::vector<NamedValue>& outputs,
                              const RunOptions& options) const;

 private:
  /// The values that a run gives, and those that it wants.
  struct PlanKey {
    std::vector<ValueId> given;
    std::vector<ValueId> wanted;
  };

  /// A plan for runs that override initializers, or that ask for other than the model's outputs.
  struct Variant {
    std::vector<std::string> overridden;
    std::vector<std::string> output_names;
    std::shared_ptr<const Executable> executable;
  };

  void describe_interface(const std::vector<bool>& is_used);
  /// The results still need hand_over_output(). `destinations` may be null.
  std::vector<Value> compute(const std::vector<NamedValue>& inputs,
                             const std::vector<std::string>& output_names,
                             const RunOptions& options, Destinations* destinations) const;
  /// Calls `work` with an earlier run's memory if there is any, and keeps that for a later run.
  std::vector<Value> run_in_memory(FunctionRef<std::vector<Value>(RunMemory&)> work,
                                   const RunOptions& options,
                                   const Destinations* destinations) const;
  /// Throws if the main graph has no such tensor.
  ValueId find_tensor(const std::string& name) const;
  /// Runs what comes before the node again, to say where the sizes that do not fit came from.
  std::string history_of(const ShapeError& error, const std::vector<NamedValue>& inputs,
                         const Run& run) const;
  /// Returns the required inputs in order, then any optional ones.
  std::vector<Value> admit(const std::vector<NamedValue>& inputs, std::size_t output_count) const;
  bool is_optional(const NamedValue& input) const;
  std::shared_ptr<const Executable> executable_for(
      const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names) const;
  PlanKey key_of(const Variant& variant) const;
  std::shared_ptr<const Executable> build(const PlanKey& key) const;

  SessionOptions options_;
  std::shared_ptr<const Environment> environment_;
  ModelMetadata metadata_;
  std::unique_ptr<const LoweredGraph> graph_;
  /// Null on the reference back end, which leaves the initializers in the graph.
  std::unique_ptr<SharedConstants> constants_;
  /// The source graph's values by name.
  std::unordered_map<std::string, ValueId> names_;
  Signature signature_;
  /// Each input's index in inputs() followed by optional_inputs().
  std::unordered_map<std::string, std::size_t> input_places_;
  /// For each of inputs(), whether every run must give it.
  std::vector<bool> is_needed_;
  /// Null for the reference back end.
  std::unique_ptr<Backend> backend_;
  /// Null on the reference back end.
  const cpu::Kernels* kernels_ = nullptr;
  mutable ThreadTeam threads_;
  std::unique_ptr<IdleRunMemory> idle_memory_;
  /// The runs so far that did not pin their index.
  mutable std::atomic<std::uint64_t> runs_ = 0;

  PlanKey usual_key_;
  std::shared_ptr<const Executable> usual_;
  /// Guards constants_ and backend_, for as long as a plan takes to compile.
  mutable ForkSafeMutex build_mutex_;
  /// Written once, under build_mutex_, before the flag is set.
  mutable std::vector<ValueInfo> inferred_outputs_;
  mutable std::atomic<bool> has_inferred_outputs_ = false;
  mutable ForkSafeMutex variants_mutex_;
  mutable std::vector<Variant> variants_;
};

/// A session of the model that `read` gives. Reading counts towards the time limit of the load.
Session load_session(FunctionRef<Model()> read, const SessionOptions& options);

}  // namespace samebit
