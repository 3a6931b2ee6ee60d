// Finds a model's shapes without running it. A *probe* gives each free input dimension a size, and
// runs the shape rules, with the definitions of only the small tensors that those read. What holds
// in several very different probes is taken to hold always.
#pragma once

#include <vector>

#include "lower/lower.h"

namespace samebit {

class SharedConstants;

/// Whether any tensor among these lacks its rank or the number for a size.
bool has_open_shape(const std::vector<ValueInfo>& values);

/// The graph's outputs, with the ranks and sizes that the probes add to their declarations.
/// `constants` has the weights if the graph does not, and the caller must have sole use of it.
/// Unless `trusts_defaults`, an input that has an initializer counts as any other input.
std::vector<ValueInfo> infer_outputs(const LoweredGraph& graph, SharedConstants* constants,
                                     bool trusts_defaults);

/// Notes the bends that the nodes' shape rules accept whatever the sizes of the free dimensions.
void note_bent_shapes(const LoweredGraph& graph);

}  // namespace samebit
