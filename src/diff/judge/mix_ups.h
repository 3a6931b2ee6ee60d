// Mistakes of the program around the other runtime, which feeds it inputs and saves its results.
#pragma once

#include "diff/judge/judge.h"

namespace samebit::diagnose {

/// Programs save floats at other widths, and in flat buffers. The first is no difference, and the
/// second is a finding that must not hide others. So this gives `theirs` the types and shapes of
/// `ours`.
std::vector<Finding> take_our_types_and_shapes(const Calculator& calculator, const Values& ours,
                                               Values& theirs);

/// Tries the usual mistakes with inputs, for one that gives the other side's tensors.
std::optional<Finding> find_other_inputs(const Comparison& comparison, const Inputs& inputs,
                                         const Values& theirs);

/// Whether `theirs`, which is `gap` from the node's output of that name, is really another of its
/// outputs or, for an output of the graph, another of those.
std::optional<Finding> find_swapped_output(const Site& site, const std::string& name,
                                           const Gap& gap, const Value& theirs, const Values& ours);

}  // namespace samebit::diagnose
