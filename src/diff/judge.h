// Holds one recorded run to samebit's, node by node.
#pragma once

#include <map>

#include "diff/diff.h"

namespace samebit::diagnose {

struct Verdict {
  std::vector<Finding> findings;
  /// Each compared node's own.
  std::map<NodeId, Gap> gaps;
  std::vector<std::string> notes;
};

/// `ours` has every tensor.
Verdict judge(const Model& model, const Recording& ours, const Recording& theirs, const Side& side,
              const Calculator& calculator, const ShowProgress& progress);

}  // namespace samebit::diagnose
