// A lowered graph as a back end sees it when it makes claims: which nodes are on offer, which
// values are constant, and who reads what.
#pragma once

#include <span>
#include <vector>

#include "lower/lower.h"
#include "plan/constants.h"

namespace samebit {

class GraphIndex {
 public:
  /// `constants` and `origins` are indexed by value, `remaining` and `offered` by node.
  GraphIndex(const LoweredGraph& graph, const ConstantList& constants,
             std::span<const GraphValue* const> origins, std::span<const ValueId> wanted,
             const std::vector<bool>& remaining, std::vector<bool> offered);

  const LoweredGraph& graph() const { return graph_; }
  const Node& node(NodeId id) const { return graph_.nodes[id]; }
  ElementType type(ValueId value) const { return graph_.values[value].type.element; }

  /// Whether a back end may claim the node. Such a node reads and writes only tensors of numbers.
  bool is_offered(NodeId node) const { return offered_[node]; }

  /// Null unless the value is constant. The tensor may be misaligned: see aligned().
  const Tensor* constant(ValueId value) const;
  /// As constant(), but only its type and shape may be read. That spares unpacking a weight.
  const Tensor* outline(ValueId value) const;
  /// The Constant that holds a value's elements. The value must be constant.
  Constant& holder(ValueId value) const { return *constants_[value]; }

  /// A value's identity among all of a session's plans: for a capture, the value of the
  /// outermost graph that it stands for. Null for kNoValue.
  const GraphValue* origin(ValueId value) const {
    return value == kNoValue ? nullptr : origins_[value];
  }

  /// The nodes that read a value, once for each use. If the caller wants it, kNoNode comes last.
  const std::vector<NodeId>& readers(ValueId value) const { return readers_[value]; }

  /// The node on offer that is the value's only reader, if there is one; else kNoNode.
  NodeId sole_reader(ValueId value) const;

 private:
  const LoweredGraph& graph_;
  const ConstantList& constants_;
  std::span<const GraphValue* const> origins_;
  std::vector<bool> offered_;
  std::vector<std::vector<NodeId>> readers_;
};

}  // namespace samebit
