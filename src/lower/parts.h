// Appends nodes to a lowered graph: single ones, and the parts that a node has been expanded into.
#pragma once

#include <vector>

#include "lower/lower.h"
#include "ops/core/expansion.h"

namespace samebit {

/// Adds a node to the end of the graph, as the producer of its outputs.
void append_node(LoweredGraph& graph, Node node, Operation operation);

/// Constructs and appends each part, and gives its outputs their types.
void append_parts(LoweredGraph& graph, const ops::Registry& registry, const Node& whole,
                  std::vector<ops::PartBuilder::Part> parts);

/// The callback to give an ops::Setup for a node that can have no subgraphs. It throws.
ops::SubgraphInfo refuse_subgraph(std::string_view name, std::span<const Type> input_types);

}  // namespace samebit
