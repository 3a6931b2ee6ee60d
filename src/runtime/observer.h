// Lets a tool see and replace what each node of a model computes, inside branches and loops too.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "graph/graph.h"
#include "samebit/session.h"

namespace samebit {

/// A node's inputs, with none for one that is left out, and then its captures. Or its outputs.
using ValueList = std::vector<Value>;

/// The interpreter calls this instead of running a node of the model, and goes on with the outputs
/// that it returns. They need not have the declared element types.
using Observer = FunctionRef<ValueList(const Node& node, const ValueList& operands)>;

/// An observer sees the nodes inside these, and not the nodes themselves.
bool is_control_flow(const Node& node);

/// A graph that is lowered once, and whose nodes are then run one at a time, by one thread.
class ObservedGraph {
 public:
  /// The graph must outlive this.
  ObservedGraph(const Graph& graph, const SessionOptions& options);
  ~ObservedGraph();
  ObservedGraph(const ObservedGraph&) = delete;
  ObservedGraph& operator=(const ObservedGraph&) = delete;

  /// Interprets a control-flow node of the graph, with the observer on the nodes inside it.
  ValueList observe(const Node& node, const ValueList& operands, Observer observer);

  /// What the options' back end makes of a node, from any operands. Absent unless the node is in
  /// the graph or a subgraph, and they have its types. A node's weights are packed only when they
  /// change.
  std::optional<ValueList> compute(const Node& node, const ValueList& operands);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace samebit
