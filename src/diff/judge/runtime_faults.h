// Faults that are found by running parts of a model on the other runtime: crashes and bad fusions.
#pragma once

#include "diff/judge/judge.h"

namespace samebit::diagnose {

/// Bisects for the shortest start of the graph on which the other side fails, and blames its end.
Finding locate_failure(const Comparison& comparison, const Recording& ours, const Failure& failure,
                       const Side& side);

/// The first of `outputs` that differs from `shown`, the other side's run with its tensors made
/// outputs, by much more than `shown` differs from `ours`.
std::optional<std::string> find_changed_output(const Calculator& calculator, const Values& ours,
                                               const Values& shown, const Values& outputs);

/// Making a tensor an output keeps its node from being fused, which hides a faulty fusion. So this
/// bisects for the fewest tensors to hide that bring a fault back. For each fault it calls `found`
/// with that run and the first hidden tensor. Returns false if it gives up before the last.
bool bisect_for_fusions(const Comparison& comparison, const Recording& ours, const Values& shown,
                        const OtherRuntime& runtime,
                        FunctionRef<void(const Values&, const std::string&)> found);

}  // namespace samebit::diagnose
