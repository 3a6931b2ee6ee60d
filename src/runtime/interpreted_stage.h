// A stage that is one interpreted node: where it finds its values among a run's slots, and the
// executors of its subgraphs.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/executable.h"

namespace samebit {

class InterpretedStage {
 public:
  /// Moves the subplans out of the stage. The stage and the plan must outlive this.
  InterpretedStage(const Plan& plan, Stage& stage);

  /// Reads from `slots`, and writes the stage's outputs to their slots among `values`.
  void run(std::span<const ValueRef> slots, std::span<Value> values, NodeMemory& memory,
           const Run& run) const;

 private:
  struct Source {
    /// Null for a left-out input, and for a constant.
    const Port* port = nullptr;
    const Value* constant = nullptr;
    bool is_last_use = false;
  };

  static void refer_to(std::span<const Source> sources, std::span<const ValueRef> slots,
                       std::vector<ValueRef>& references);

  const LoweredGraph& graph_;
  const Stage& stage_;
  std::vector<std::unique_ptr<Executable>> bodies_;
  std::vector<Source> inputs_;
  std::vector<std::vector<Source>> captures_;
  /// For each of the stage's outputs, its place among the node's.
  std::vector<std::size_t> output_places_;
};

}  // namespace samebit
