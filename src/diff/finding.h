// What `diff` and `check` report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diff/causes/causes.h"
#include "diff/gap.h"

namespace samebit::diagnose {

struct Reproducer {
  Excerpt excerpt;
  /// What samebit computes for the excerpt.
  std::vector<NamedValue> outputs;
};

struct Finding {
  std::string node;
  std::string op;
  Cause cause = Cause::kUnexplained;
  /// One sentence of evidence, with its names escaped.
  std::string detail;
  /// The nodes before and after it, each as "name (Op)".
  std::vector<std::string> producers;
  std::vector<std::string> consumers;

  // The rest is for `diff`.
  std::string side;
  std::size_t sample = 0;
  /// The tensor in which the difference shows, and the node of the main graph that makes it.
  std::string tensor;
  NodeId shown_at = kNoNode;
  /// The difference when both sides start from identical inputs.
  Gap gap;
  /// Each side's RMS distance from a float64 evaluation, where there is one.
  std::optional<double> our_error;
  std::optional<double> their_error;
  std::optional<Reproducer> reproducer;
};

Finding make_finding(const Site& site, Cause cause, std::string detail);

/// Relative errors of one node of the main graph, the largest over its outputs and the samples.
struct NodeError {
  std::string node;
  std::string op;
  /// The error when both sides give the node identical inputs.
  double own = 0;
  /// The error between the two whole runs, which includes what the node inherited.
  double total = 0;
  bool has_finding = false;
};

struct OutputEffect {
  std::string name;
  std::size_t sample = 0;
  Gap gap;
  std::int64_t changed_tops = 0;
};

struct Diagnosis {
  std::string model;
  /// The names of the two sides. Empty for `check`.
  std::string ours;
  std::string theirs;
  std::size_t samples = 0;
  std::vector<Finding> findings;
  /// The nodes that were compared, in the graph's order.
  std::vector<NodeError> nodes;
  std::int64_t rounded_nodes = 0;
  double largest_rounding_ulps = 0;
  std::vector<OutputEffect> outputs;
  std::vector<std::string> notes;
};

}  // namespace samebit::diagnose
