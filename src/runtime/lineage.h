// Traces the dimensions that do not fit a node back through the shape arithmetic that made them.
#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace samebit {

/// Lines to add to the error of the node's shape rule. Empty if the sizes have no history.
/// `compute` gives values that come before the node.
std::string explain_dimensions(
    const Graph& graph, NodeId node,
    FunctionRef<std::vector<Value>(const std::vector<ValueId>&)> compute);

}  // namespace samebit
