// What lowering must know of a graph with operators of com.microsoft.nchwc (see ops/conv/nchwc.h).
// The file does not record the size of their blocks, which is that of the machine that saved it.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace samebit {

/// 8 or 16, for the graph and all its subgraphs. It follows from the graph alone, never the host.
std::int64_t infer_block_size(const Graph& graph);

class BlockedLayout {
 public:
  explicit BlockedLayout(const Graph& graph);

  /// Whether ONNX Runtime would hold the value in blocks.
  bool is_blocked(ValueId value) const { return value != kNoValue && is_blocked_[value]; }

  /// ONNX Runtime reshapes blocked tensors to [N, C / B, H, W, B] in order to broadcast them.
  /// Returns B for such a Reshape, and 0 for any other node.
  std::int64_t block_size_shown_by(const Node& node) const;

  /// Changes a copy of one of the graph's nodes, so that it is right for plain tensors.
  void adapt(Node& node, std::int64_t block_size) const;

 private:
  const Graph& graph_;
  std::vector<bool> is_blocked_;
};

}  // namespace samebit
