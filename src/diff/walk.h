// Runs a source graph one node at a time, so that diff and check can see or replace what each does.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/builder.h"
#include "graph/model.h"
#include "runtime/observer.h"
#include "samebit/session.h"

namespace samebit::diagnose {

/// The values that are known so far, by name.
using Values = std::unordered_map<std::string, Value>;

Values by_name(const std::vector<NamedValue>& named);

/// A node, in the main graph or a subgraph.
struct Site {
  const Graph* graph = nullptr;
  const Node* node = nullptr;
  /// Such as "loop/body/", from the enclosing nodes.
  std::string path;
  /// The node of the main graph that this one is, or lies in.
  NodeId root = kNoNode;
  /// A product of dequantized operands is computed from their integers, by rule 8 as by other
  /// runtimes. So its site includes these DequantizeLinear nodes, and reads what they read.
  std::vector<const Node*> dequantizers;

  /// As Node::operands(), but through the dequantizers.
  std::vector<ValueId> operands() const;
  /// Without those that are left out.
  std::vector<std::string> output_names() const;
  /// The path, and the node's name or else that of its first output.
  std::string name() const;
  /// Whether it is this operator, given as by qualified_op_type().
  bool is(std::string_view op_type) const { return qualified_op_type(*node) == op_type; }
  bool is_any(std::initializer_list<std::string_view> op_types) const;
};

/// The node of that operator that makes the value, or null.
const Node* producer_of(const Graph& graph, ValueId id, std::string_view op_type);

/// Gives the outputs of a node, in place of running it.
using NodeFunction = std::function<ValueList(const Site&, const ValueList& operands)>;

/// Visits every node, those of subgraphs too, without running any.
void for_each_site(const Graph& graph, const std::function<void(const Site&)>& visit,
                   const Site& outer = {});

NodeSpec spec_of(const Graph& graph, const Node& node);

/// Some nodes as a model of their own, with what they read as its inputs.
struct Excerpt {
  Model model;
  std::vector<NamedValue> inputs;
};

/// `values` must hold what the nodes read from others, unless that is an initializer.
Excerpt excerpt(const Graph& graph, std::span<const NodeSpec> nodes, const Values& values,
                std::span<const std::string> outputs);

/// One site, with all of its outputs. `changes` replace or add attributes.
Excerpt excerpt(const Site& site, const ValueList& operands, const Attributes& changes = {});

/// Runs nodes on samebit. It is quickest for those of its own graph, which must outlive it.
class Calculator {
 public:
  Calculator(const Graph& graph, SessionOptions options);

  const Graph& graph() const { return graph_; }
  const SessionOptions& options() const { return options_; }
  const Site& site(NodeId id) const { return sites_.at(&graph_.nodes[id]); }

  /// Calls `compute` for each node whose operands are known, and adds the results to `values`. For
  /// an If, a Loop or a Scan, it is called for the nodes inside instead.
  void walk(std::span<const NodeId> nodes, Values& values, const NodeFunction& compute) const;
  void walk(std::span<const NodeId> nodes, Values& values) const;
  /// Puts one node's results into `values`. False if it cannot run on them, as after a wrong shape.
  bool advance(NodeId id, Values& values) const;

  ValueList run(const Site& site, const ValueList& operands, const Attributes& changes = {}) const;
  /// As run(), but in float64 wherever the operator allows it.
  ValueList run_precisely(const Site& site, const ValueList& operands) const;
  /// Runs a standard operator that has one output.
  Value apply(const std::string& op_type, const ValueList& inputs,
              Attributes attributes = {}) const;

 private:
  friend class Budget;

  ValueList run_as_model(const Site& site, const ValueList& operands,
                         const Attributes& changes) const;

  const Graph& graph_;
  mutable std::uint64_t bytes_handled_ = 0;
  SessionOptions options_;
  std::unique_ptr<ObservedGraph> observed_;
  std::unordered_map<const Node*, Site> sites_;
};

/// Bounds a search by the bytes that its nodes read and write. Unlike a time limit, this gives the
/// same report on every machine.
class Budget {
 public:
  Budget(const Calculator& calculator, std::uint64_t gigabytes)
      : calculator_(calculator), end_(calculator.bytes_handled_ + (gigabytes << 30U)) {}

  bool is_spent() const { return calculator_.bytes_handled_ >= end_; }

 private:
  const Calculator& calculator_;
  std::uint64_t end_;
};

}  // namespace samebit::diagnose
