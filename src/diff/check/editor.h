// Changes the nodes of one graph, for the repairs of `check --fix`.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "diff/walk.h"

namespace samebit::diagnose {

/// The element type of every value of a graph and of its subgraphs.
class ElementTypes {
 public:
  explicit ElementTypes(const Graph& graph);
  ElementType of(const Graph& graph, ValueId id) const { return types_.at(&graph).at(id); }

 private:
  std::map<const Graph*, std::vector<ElementType>> types_;
};

/// An initializer, or what a Constant node gives.
std::optional<Tensor> find_constant(const Graph& graph, ValueId id);

std::vector<const Node*> readers_of(const Graph& graph, ValueId id);

class Editor {
 public:
  /// `names` holds every name in the model, and gains the new ones. New nodes are of `opset`.
  Editor(const Graph& graph, const ElementTypes& types, int opset, std::set<std::string>& names);

  const Graph& graph() const { return graph_; }
  const ElementTypes& types() const { return types_; }
  int opset() const { return opset_; }
  ElementType type_of(ValueId id) const { return types_.of(graph_, id); }
  /// Empty for kNoValue.
  std::string name_of(ValueId id) const { return graph_.names_of({&id, 1})[0]; }

  /// A node of the graph, as it will be written.
  NodeSpec& spec(const Node& node) { return specs_[&node - graph_.nodes.data()]; }
  /// Makes the node another, of the standard domain and with the same name and outputs.
  void replace(const Node& node, const std::string& op_type, std::vector<std::string> inputs,
               Attributes attributes = {});
  void remove(const Node& node) { spec(node).op_type.clear(); }
  bool is_removed(const Node& node) { return spec(node).op_type.empty(); }

  /// New values get names that start with this.
  void name_after(const std::string& stem) { stem_ = stem; }
  /// Adds a node, and returns the name of its output.
  std::string add(const std::string& op_type, std::vector<std::string> inputs,
                  Attributes attributes = {});
  /// Adds a node that makes a value which a removed node made.
  void define(const std::string& output, const std::string& op_type,
              std::vector<std::string> inputs, Attributes attributes = {});
  std::string constant(Tensor tensor, std::string_view role = "constant");
  std::string scalar(double number, ElementType type = ElementType::kFloat32);

  /// Leaves out the initializers that only replaced nodes read.
  GraphBuilder finish() &&;

 private:
  std::string new_name(std::string_view role);

  const Graph& graph_;
  const ElementTypes& types_;
  int opset_;
  std::set<std::string>& names_;
  std::string stem_;
  std::vector<NodeSpec> specs_;
  std::vector<NodeSpec> added_;
  GraphBuilder builder_;
};

}  // namespace samebit::diagnose
