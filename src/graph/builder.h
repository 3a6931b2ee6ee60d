// Builds a valid Graph from names, as model files and tests give them: resolves the names, finds
// what subgraphs capture, and sorts the nodes.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace samebit {

/// A node whose inputs and outputs are names. An empty name leaves an optional one out.
struct NodeSpec {
  std::string op_type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  int opset = 0;
  std::string name;
  std::string domain;
};

/// Inputs, nodes and so on may be added in any order. Faults throw ErrorCode::kInvalidModel.
class GraphBuilder {
 public:
  void add_input(const ValueInfo& input);
  /// If an input has the same name, this is its default.
  void add_initializer(const std::string& name, Tensor tensor);
  void add_node(NodeSpec spec);
  void add_output(const ValueInfo& output);

  /// Throws if a name is read but never defined, or if the nodes form a cycle.
  Graph finish() &&;

  /// As finish(), for the body of an If or a Loop, where an undefined name is a capture.
  Subgraph finish_subgraph() &&;

 private:
  ValueId value_named(const std::string& name);
  [[noreturn]] void reject_second_definition(ValueId value) const;
  std::vector<ValueId> undefined_values() const;
  void sort_nodes();

  Graph graph_;
  std::unordered_map<std::string, ValueId> ids_;
  std::vector<bool> is_input_;
};

}  // namespace samebit
