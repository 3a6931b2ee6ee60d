// What a graph is made of, and what in it samebit cannot run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace samebit::diagnose {

/// The counts include subgraphs.
struct GraphSummary {
  std::int64_t nodes = 0;
  /// The number of nodes for each qualified_op_type().
  std::map<std::string, std::int64_t> operators;
  /// The elements of initializers and of tensor attributes, and the bytes that ONNX stores them in.
  std::int64_t weights = 0;
  std::int64_t weight_bytes = 0;
  std::vector<std::string> unknown_operators;
  /// Why the graph cannot be run. Absent if it can.
  std::optional<std::string> obstacle;
};

GraphSummary summarize(const Graph& graph);

}  // namespace samebit::diagnose
