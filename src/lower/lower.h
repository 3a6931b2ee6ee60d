// Turns a model's graph into the one that every back end runs: types inferred, operators checked
// and constructed, old opsets upgraded, and half-precision values widened (rule 7).
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "ops/core/registry.h"

namespace samebit {

struct LoweredGraph;

struct LoweredSubgraph {
  std::shared_ptr<LoweredGraph> body;
  /// For each of the body's captures, the value of the enclosing graph that it stands for.
  std::vector<ValueId> captures;
};

/// What lowering made of one node.
struct Operation {
  std::shared_ptr<const ops::Operator> op;
  ops::Traits traits;
  std::vector<LoweredSubgraph> subgraphs;

  bool is_dynamic() const { return dynamic_cast<const ops::DynamicOperator*>(op.get()) != nullptr; }
};

/// The source graph's values keep their numbers and types here, and new ones follow them. So any
/// source value can be asked for, even though nodes pass half-precision ones as float32.
struct LoweredGraph : Graph {
  /// One for each node.
  std::vector<Operation> operations;
  /// The source graph, which must outlive this one. Null without `keeps_nodes_apart`.
  const Graph* source = nullptr;

  template <class Op>
  const Op* operator_as(NodeId node) const {
    return dynamic_cast<const Op*>(operations[node].op.get());
  }
};

struct LoweringOptions {
  /// As in SessionOptions.
  bool quantizes_activations = true;
  /// Lowers each node as if it were a model of its own, so that an observer can replace its
  /// results. Half-precision values are then rounded after every node, and rule 8 joins no nodes.
  bool keeps_nodes_apart = false;
};

/// ONNX Runtime calls such a model invalid, and so the front ends that stand in for it must tell
/// this from other things that are unsupported.
class UnknownOperatorError : public Error {
 public:
  explicit UnknownOperatorError(const std::string& text) : Error(ErrorCode::kUnsupported, text) {}
};

/// Whether it is in none of the domains of ONNX and ONNX Runtime, and so can only be a custom one.
bool has_foreign_domain(std::string_view qualified_op_type);

/// Throws, naming the node, if anything in the graph cannot be run.
LoweredGraph lower(const Graph& source, const ops::Registry& registry,
                   const LoweringOptions& options = {});

/// The sorted qualified_op_type() of each operator that the registry lacks, in subgraphs too.
std::vector<std::string> unknown_operators(const Graph& graph, const ops::Registry& registry);

/// Marks the nodes that the `wanted` values depend on.
std::vector<bool> needed_nodes(const Graph& graph, std::span<const ValueId> wanted);

}  // namespace samebit
