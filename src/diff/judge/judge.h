// Compares another side's recorded run with samebit's, node by node, and explains the differences.
#pragma once

#include <map>

#include "diff/causes/replays.h"
#include "diff/diff.h"

namespace samebit::diagnose {

struct Verdict {
  std::vector<Finding> findings;
  /// For each compared node, the gap that arises in it, when it runs on the other side's inputs.
  std::map<NodeId, Gap> gaps;
  std::optional<Account> account;
  std::vector<std::string> notes;
};

/// What stays the same for all sides and samples.
struct Comparison {
  const Model& model;
  const Calculator& calculator;
  std::span<const Replay> replays;
  const StatedTolerance& tolerance;
  const ShowProgress& progress;
};

/// `ours` must hold every tensor. Those of `theirs` that have the right values under another shape
/// get samebit's shape.
Verdict judge(const Comparison& comparison, const Recording& ours, Recording& theirs,
              const Side& side);

}  // namespace samebit::diagnose
