// Works out, when a graph is compiled, the nodes that read only constants.
#pragma once

#include <span>
#include <vector>

#include "plan/lower.h"

namespace samebit {

/// Puts the results of such nodes among `constants`, which has an entry for each value, and clears
/// their marks in `remaining`. A constant is let go once all its readers are folded. In a graph
/// that `may_never_run`, a node that would make a large tensor out of small ones is left.
void fold_constants(const LoweredGraph& graph, std::span<const ValueId> outputs, bool may_never_run,
                    ThreadPool& threads, std::vector<Value>& constants,
                    std::vector<bool>& remaining);

/// As aligned(). If that takes a copy, the mapped pages that it came from are handed back.
Tensor aligned_in_memory(const Tensor& constant);

}  // namespace samebit
