// What `diff` and `check` report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diff/causes/cause.h"
#include "diff/outputs.h"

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

  /// The cause for which `check --fix` repairs this node, if that is not `cause` itself.
  std::optional<Cause> repaired_as;
  /// False if `check --fix` knows the cause, but cannot change this node.
  bool has_repair = true;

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

  /// What makes a run show it. These refer to the calculator, and so stay behind in diff().
  Faults faults;
  /// The cause is named because the difference has its size, and no replay gives the same numbers.
  bool is_estimate = false;
  /// How far it alone moves the outputs, by a Ruler. Absent if that was not measured.
  std::optional<double> effect;
  /// The share of the outputs' difference that the findings of its cause explain together.
  std::optional<double> share;
  /// False if its repair would bring the outputs no closer.
  bool matters = true;
};

Finding make_finding(const Site& site, Cause cause, std::string detail);

/// The finding, with the tensor in which it shows and the node of the main graph that makes that.
Finding shown_in(Finding finding, NodeId producer, const std::string& tensor, const Gap& gap);

/// Relative errors of one node of the main graph, the largest over its outputs and the samples.
struct NodeError {
  std::string node;
  std::string op;
  /// The error when both sides give the node identical inputs.
  double own = 0;
  /// The error between the two whole runs, which includes what the node inherited.
  double total = 0;
  bool has_finding = false;
  /// The total error is here a hundred times what it was anywhere before, and more than rounding.
  bool jumps = false;
  /// The node of the finding that shows here, which may be an earlier one.
  std::string blamed;
};

/// What the findings explain of the outputs' difference, when they are all replayed together.
struct Account {
  double share = 0;
  /// What they leave is beyond the tolerance, but no more than the model makes of rounding.
  bool rest_is_rounding = false;
};

struct Diagnosis {
  std::string model;
  /// The names of the two sides. Empty for `check`.
  std::string ours;
  std::string theirs;
  std::size_t samples = 0;
  /// Those that matter most come first.
  std::vector<Finding> findings;
  /// These are no findings, since the user has stated a tolerance and the outputs keep it.
  std::vector<Finding> tolerated;
  /// For the sample whose outputs differ most. Absent if they agree, or if it cannot be measured.
  std::optional<Account> account;
  /// The nodes that were compared, in the graph's order.
  std::vector<NodeError> nodes;
  std::int64_t rounded_nodes = 0;
  double largest_rounding_ulps = 0;
  std::vector<OutputEffect> outputs;
  /// The outputs that cannot be judged, since only statistics or nothing at all is known of them.
  std::vector<std::string> unjudged;
  std::vector<std::string> notes;
  /// The words after `samebit` that give this diagnosis again. Empty if a program asked for it.
  std::vector<std::string> command;
};

}  // namespace samebit::diagnose
