// Finds where a model turns a difference of rounding into a large one.
#pragma once

#include "diff/judge/account.h"

namespace samebit::diagnose {

/// `ours` is the whole model's run with `faults`, and is still beyond the tolerance. Absent unless
/// rounding explains that. `is_all_rounding` says that no segment differs by more than rounding.
/// The finding has a share, of what `ours` leaves, if one decision alone is to blame.
std::optional<Finding> find_amplifier(const WholeRun& run, const Faults& faults, const Values& ours,
                                      bool is_all_rounding);

}  // namespace samebit::diagnose
