// Lets a tool see and replace what each node of a model computes, inside branches and loops too.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "base/interface.h"
#include "graph/graph.h"
#include "samebit/session.h"

namespace samebit {

/// A node's inputs, with none for one that is left out, and then its captures. Or its outputs.
using ValueList = std::vector<Value>;

/// The interpreter calls this instead of running a node of the model, and goes on with the outputs
/// that it returns. They need not have the declared element types.
using Observer = FunctionRef<ValueList(const Node& node, const ValueList& operands)>;

/// Whether it is an If, a Loop or a Scan. An observer sees the nodes inside these instead.
bool is_control_flow(const Node& node);

/// A graph that is lowered once, and whose nodes are then run one at a time, by one thread.
class ObservedGraph : public Interface {
 public:
  /// Interprets a control-flow node of the graph, with the observer on the nodes inside it.
  virtual ValueList observe(const Node& node, const ValueList& operands, Observer observer) = 0;

  /// Runs a node on the options' back end. Absent unless the node is in the graph or a subgraph,
  /// and the operands have the types that it was lowered for. Weights are packed again only when
  /// they differ from those of the last call.
  virtual std::optional<ValueList> compute(const Node& node, const ValueList& operands) = 0;
};

/// The graph must outlive the result.
std::unique_ptr<ObservedGraph> make_observed_graph(const Graph& graph,
                                                   const SessionOptions& options);

}  // namespace samebit
