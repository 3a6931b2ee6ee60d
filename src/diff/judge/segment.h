// A segment is the nodes that compute some tensors from the nearest known ones before them: a
// single node if the other side has recorded all, and the whole model if only its outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/finding.h"

namespace samebit::diagnose {

/// What rounding alone does to a segment's results.
struct Noise {
  /// The largest effect among a few runs that round differently.
  double distance = 0;
  /// The tensors of those runs, the one with the largest effect first.
  std::vector<Values> runs;
};

class Segment {
 public:
  /// Takes the nodes `lasts`, and all that they depend on back to the `known` tensors.
  Segment(std::span<const NodeId> lasts, const Values& known, const Calculator& calculator);
  Segment(NodeId last, const Values& known, const Calculator& calculator)
      : Segment({&last, 1}, known, calculator) {}
  /// As above, for the nodes that make the tensors of these names.
  static Segment leading_to(const Values& tensors, const Values& known,
                            const Calculator& calculator);

  const Calculator& calculator() const { return calculator_; }
  /// In the graph's order.
  const std::vector<NodeId>& nodes() const { return nodes_; }
  const Site& last() const { return calculator_.site(nodes_.back()); }
  /// The nodes that do the work: no constants, and no quantization around another node.
  std::vector<NodeId> main_nodes() const;
  bool is_random() const { return draws_random_numbers(calculator_.graph(), nodes_); }

  /// The inputs and all tensors, as samebit computes them. It ends where a node fails.
  const Values& plain() const;
  /// As plain(), with faults. Only the nodes that they reach are run again. Empty if one fails.
  Values run(const Faults& faults) const;
  /// As plain(), in float64. Empty if a node fails.
  Values run_precisely() const;
  Noise measure_noise(const Ruler& ruler) const;

  /// The segment as a test case, whose expected output is `ours`.
  Reproducer reproducer(const std::string& name, const Value& ours) const;

 private:
  const Calculator& calculator_;
  std::vector<NodeId> nodes_;
  Values inputs_;
  mutable std::optional<Values> plain_;
};

/// One site as a test case.
Reproducer reproducer_of(const Site& site, const ValueList& operands, const Calculator& calculator);

/// The gap between two results of this node.
Gap measure_result(const Site& site, const Value& ours, const Value& theirs);

/// Whether the gap is small enough to be rounding, whatever the node.
bool is_plainly_rounding(const Gap& gap, const Value& value);

}  // namespace samebit::diagnose
