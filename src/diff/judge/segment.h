// A segment is the nodes that compute one recorded tensor from the nearest recorded ones before it:
// a single node if all were recorded. This searches it for why the other side's tensor differs.
#pragma once

#include <string>
#include <vector>

#include "diff/finding.h"
#include "diff/sides/ort_runtime.h"

namespace samebit::diagnose {

/// Up to this many ULP, a difference is rounding without further ado. Dot products of a few
/// thousand terms, summed in two orders, differ by about a fifth of it.
inline constexpr double kRoundingUlps = 128;

/// The gap between two results of this node.
Gap measure_result(const Site& site, const Value& ours, const Value& theirs);

/// Whether the gap is small enough to be rounding, whatever the node.
bool is_plainly_rounding(const Gap& gap, const Value& value);

class Segment {
 public:
  /// Takes the node `last`, and all that it depends on back to the `known` tensors.
  Segment(const Graph& graph, NodeId last, const Values& known, const Calculator& calculator);

  /// Whether any node is random, so that no two runs are comparable.
  bool is_random() const;

  /// Findings for the last node's output of that name, which differs by more than plain rounding.
  /// None if it is rounding after all. `runtime` may be null.
  std::vector<Finding> explain(const std::string& name, const Value& ours, const Value& theirs,
                               const OrtRuntime* runtime) const;

  /// Finds a replay (causes.h) whose tensor `name` fits. Returns its findings and that tensor.
  std::optional<std::pair<std::vector<Finding>, Value>> find_replay(
      const std::string& name, const std::function<bool(const Value&)>& fits) const;

  Site last() const { return {&graph_, &graph_.nodes[nodes_.back()]}; }

 private:
  /// Absent if a node fails.
  std::optional<Value> compute(const std::string& name, const NodeFunction& run_node,
                               Values inputs) const;
  std::optional<Value> compute_precisely(const std::string& name) const;
  bool is_ill_conditioned(const std::string& name, const Value& ours, const Value& theirs,
                          const std::optional<Value>& truth) const;
  std::vector<Finding> blame_optimizer(const std::string& name, const Value& ours,
                                       const Value& theirs, const OrtRuntime& runtime) const;
  /// A runtime cannot output a subgraph's tensors, so this has it run each node there alone.
  std::vector<Finding> search_subgraphs(const std::string& name, const OrtRuntime& runtime) const;
  Reproducer whole_reproducer(const std::string& name, const Value& ours) const;
  Reproducer reproducer_of(const Site& site, const ValueList& operands) const;

  const Graph& graph_;
  const Calculator& calculator_;
  std::vector<NodeId> nodes_;
  Values inputs_;
};

}  // namespace samebit::diagnose
