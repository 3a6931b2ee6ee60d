// Compares another side's recorded run with samebit's, node by node, and explains the differences.
#pragma once

#include <map>

#include "diff/diff.h"

namespace samebit::diagnose {

struct Verdict {
  std::vector<Finding> findings;
  /// For each compared node, the gap that arises in it, when it runs on the other side's inputs.
  std::map<NodeId, Gap> gaps;
  std::vector<std::string> notes;
};

/// `ours` must hold every tensor.
Verdict judge(const Model& model, const Recording& ours, const Recording& theirs, const Side& side,
              const Calculator& calculator, const ShowProgress& progress);

}  // namespace samebit::diagnose
