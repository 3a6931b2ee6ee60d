// The one graph representation: what the loader reads, lowering rewrites and the back ends run.
// Values and nodes are numbered, and nodes come after the nodes that they read from.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/attributes.h"
#include "samebit/model_info.h"

namespace samebit {

/// An index into Graph::values.
using ValueId = std::int32_t;
/// An index into Graph::nodes.
using NodeId = std::int32_t;

/// An optional input or output that a node leaves out.
inline constexpr ValueId kNoValue = -1;
inline constexpr NodeId kNoNode = -1;

/// An edge of the graph. Its type and shape are as declared, and unknown where the model is silent.
/// Lowering gives every value its type.
struct GraphValue : ValueInfo {
  /// An initializer. For a graph input, this is its default. It may be misaligned: see aligned().
  std::optional<Tensor> constant;
  NodeId producer = kNoNode;
};

struct Node {
  std::string name;
  std::string op_type;
  /// "" for the default domain, also where the file says "ai.onnx".
  std::string domain;
  /// The version of that domain that the model imports, or 0 if it imports none.
  int opset = 0;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Attributes attributes;
  /// The values of this graph that the node's subgraphs read by name. They match the
  /// Graph::captures of each graph attribute in turn.
  std::vector<ValueId> captures;
  /// In a lowered graph, the node of the source graph that this one came from.
  NodeId source = kNoNode;
  /// If lowering split the source node into parts, that node's qualified_op_type(), for messages.
  std::string part_of;

  /// kNoValue where the input or output is left out.
  ValueId input(std::size_t index) const {
    return index < inputs.size() ? inputs[index] : kNoValue;
  }
  ValueId output(std::size_t index) const {
    return index < outputs.size() ? outputs[index] : kNoValue;
  }

  /// The inputs, then the captures.
  std::vector<ValueId> operands() const;
  /// As operands(), without the inputs that are left out.
  std::vector<ValueId> reads() const;
};

struct Graph {
  std::vector<GraphValue> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// In a subgraph, the values that stand for those of the same name in the enclosing graph.
  std::vector<ValueId> captures;

  /// For kNoValue, these give an empty name and an unknown type.
  std::vector<std::string> names_of(std::span<const ValueId> ids) const;
  std::vector<Type> types_of(std::span<const ValueId> ids) const;
};

/// What a graph takes and gives.
struct Signature {
  /// The inputs without an initializer.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> optional_inputs;
  std::vector<ValueInfo> outputs;
};

Signature signature_of(const Graph& graph);

std::vector<std::string> names_of(std::span<const ValueInfo> values);
/// Such as "'x', 'mask'", or "none".
std::string list_names(std::span<const ValueInfo> values);

/// The operator's name, after its domain and a dot unless that is the default one.
std::string qualified_op_type(const Node& node);

/// Such as "node 'fc1' (Gemm)" or, for a node without a name, "the Gemm node that makes 'y'".
std::string describe_node(const Graph& graph, const Node& node);

/// Such as "from node 'fc1' (Gemm)", "a graph input" or "an initializer".
std::string describe_origin(const Graph& graph, ValueId value);

}  // namespace samebit
