// Replays findings through the whole model, to see which of them move its outputs, and what is
// left.
#pragma once

#include <optional>
#include <vector>

#include "diff/judge/segment.h"
#include "diff/sides/recording.h"

namespace samebit::diagnose {

/// The whole model, and the outputs that the other side has for it.
struct WholeRun {
  const Segment& model;
  const Ruler& outputs;
  const Recording& theirs;
  const StatedTolerance& tolerance;
};

/// Gives each finding its effect and its cause's share. If the outputs are beyond the tolerance and
/// the findings leave much of that, it adds one for rounding, where the model amplifies it so.
std::optional<Account> account_for(const WholeRun& run, std::vector<Finding>& findings);

}  // namespace samebit::diagnose
