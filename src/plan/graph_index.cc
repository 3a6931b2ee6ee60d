#include "plan/graph_index.h"

#include <utility>

namespace samebit {

GraphIndex::GraphIndex(const LoweredGraph& graph, const ConstantList& constants,
                       std::span<const GraphValue* const> origins, std::span<const ValueId> wanted,
                       const std::vector<bool>& remaining, std::vector<bool> offered)
    : graph_(graph),
      constants_(constants),
      origins_(origins),
      offered_(std::move(offered)),
      readers_(graph.values.size()) {
  for (NodeId id = 0; std::cmp_less(id, graph.nodes.size()); ++id) {
    if (remaining[id]) {
      for (const ValueId value : graph.nodes[id].reads()) {
        readers_[value].push_back(id);
      }
    }
  }
  for (const ValueId value : wanted) {
    readers_[value].push_back(kNoNode);
  }
}

const Tensor* GraphIndex::constant(ValueId value) const {
  return value != kNoValue && constants_[value] ? &constants_[value]->tensor() : nullptr;
}

const Tensor* GraphIndex::outline(ValueId value) const {
  return value != kNoValue && constants_[value] ? &constants_[value]->outline() : nullptr;
}

NodeId GraphIndex::sole_reader(ValueId value) const {
  const std::vector<NodeId>& nodes = readers_[value];
  const bool is_alone = !nodes.empty() && nodes.front() == nodes.back();
  return is_alone && nodes.front() != kNoNode && offered_[nodes.front()] ? nodes.front() : kNoNode;
}

}  // namespace samebit
