// Says which nodes of a graph bend a rule. A bend that many nodes share is said once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace samebit {

class NodeBends {
 public:
  /// Calls `work`. If anyone listens, the bends that it notes are kept here as the node's.
  void listen(const Graph& graph, const Node& node, FunctionRef<void()> work);
  void add(const Graph& graph, const Node& node, const std::string& sentence);

  /// Notes each bend, with the first node that has it.
  void report() const;

 private:
  struct Bend {
    std::string sentence;
    std::string first_node;
    std::int64_t other_nodes = 0;
  };

  std::vector<Bend> bends_;
};

}  // namespace samebit
