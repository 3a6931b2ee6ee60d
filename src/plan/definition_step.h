// Runs an unclaimed node inside a plan: its definition, on buffers of the arena.
#pragma once

#include <span>

#include "plan/backend.h"

namespace samebit {

/// `output_shapes` is what the node's shape rule gave.
void bind_definition(const LoweredGraph& graph, NodeId node, std::span<const Shape> output_shapes,
                     Binder& binder);

}  // namespace samebit
