// Model-local functions, which are inlined as the graph is read: a call is replaced by the
// function's nodes, read again for each call under that call's names and attributes.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "base/function_ref.h"
#include "formats/model/graph_proto.h"
#include "formats/model/wire.h"
#include "graph/builder.h"

namespace samebit::formats {

struct Function {
  /// With its domain and overload, for messages.
  std::string name;
  /// The field of the ModelProto that holds the FunctionProto.
  wire::Field field;
  Opsets opsets;
};

struct Scope;

/// An AttributeProto that holds a value, and the scope in which a graph in it is to be read.
struct ScopedAttribute {
  wire::Field field;
  const Scope* scope;
};

/// One use of a function.
struct Call {
  const Function& function;
  /// The call in whose function this one is written, or null.
  const Call* caller;
  /// What the names of its nodes and values start with.
  std::string path;
  std::map<std::string, ScopedAttribute> attributes;
};

/// Where a node is written. The default is the model's own graph, or a subgraph of it.
struct Scope {
  const Call* call = nullptr;
  /// For a subgraph in a function, the scope around it.
  const Scope* outer = nullptr;
  /// In a function, the model's name for each value that the scope defines.
  std::unordered_map<std::string, std::string> names;

  /// The model's name for a value; empty for an input that is left out. Throws if a function does
  /// not define it.
  std::string value_name(const std::string& name) const;
};

class Inliner {
 public:
  /// `model` is a ModelProto that imports `opsets`.
  Inliner(const wire::Message& model, const Opsets& opsets);

  /// Gives a node, as it is written in `scope`, its opset and the names that it has in the model.
  void place(NodeSpec& node, const Scope& scope);

  /// The function that a node calls, or null.
  const Function* find(const NodeSpec& node, const std::string& overload) const;

  /// Follows a reference to a function's attribute. Absent if that has no value in this call.
  std::optional<ScopedAttribute> resolve(const wire::Field& attribute, const Scope& scope);

  /// Has `add_node` add each NodeProto of the function to `builder`. The call is `node`, which has
  /// been placed in `scope`, and its attributes are in `proto`.
  void expand(const Function& function, const NodeSpec& node, const wire::Message& proto,
              const Scope& scope, GraphBuilder& builder,
              FunctionRef<void(const wire::Message&, const Scope&)> add_node);

  /// Calls `parse` with the scope of a GraphProto that is written in `outer`.
  Subgraph within_subgraph(const wire::Message& graph, const Scope& outer,
                           FunctionRef<Subgraph(const Scope&)> parse);

 private:
  void reserve_names(const wire::Message& graph);
  std::string fresh_name(const Call& call, const std::string& name);
  void bind_attributes(const wire::Message& proto, const Scope& scope, const Scope& body,
                       Call& call);
  void bind_values(const NodeSpec& node, Scope& body, GraphBuilder& builder);
  void descend();
  void spend(std::size_t nodes, std::size_t bytes);

  const Opsets& opsets_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, Function> functions_;
  /// The names of values so far, each with the last suffix that was tried to avoid it.
  std::unordered_map<std::string, std::size_t> taken_;
  /// The call in the model's own graph that is being expanded, or null.
  const Call* outermost_ = nullptr;
  int depth_ = 0;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace samebit::formats
