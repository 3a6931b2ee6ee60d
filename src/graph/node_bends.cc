#include "graph/node_bends.h"

#include <algorithm>

#include "base/bends.h"

namespace samebit {

void NodeBends::listen(const Graph& graph, const Node& node, FunctionRef<void()> work) {
  if (BendLog::current() == nullptr) {
    work();
    return;
  }
  BendLog log;
  work();
  for (const std::string& sentence : log.sentences()) {
    add(graph, node, sentence);
  }
}

void NodeBends::add(const Graph& graph, const Node& node, const std::string& sentence) {
  const auto known = std::ranges::find(bends_, sentence, &Bend::sentence);
  if (known == bends_.end()) {
    bends_.push_back({sentence, describe_node(graph, node)});
  } else {
    ++known->other_nodes;
  }
}

void NodeBends::report() const {
  for (const Bend& bend : bends_) {
    if (bend.other_nodes == 0) {
      note_bend("{}: {}", bend.first_node, bend.sentence);
    } else {
      note_bend("{}, and {} more: {}", bend.first_node, bend.other_nodes, bend.sentence);
    }
  }
}

}  // namespace samebit
