#include "formats/model/functions.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/limits.h"
#include "formats/model/schema.h"

namespace samebit::formats {
namespace {

using wire::Field;
using wire::Message;

/// Any opset in which Identity takes every kind of value.
constexpr int kIdentityOpset = 21;

std::vector<Field> fields_of(const Message& proto, std::uint32_t number) {
  std::vector<Field> fields;
  for (const Field& field : proto.fields(number)) {
    fields.push_back(field);
  }
  return fields;
}

/// The values that the nodes in field `number` make.
std::vector<std::string> node_outputs(const Message& proto, std::uint32_t number) {
  std::vector<std::string> names;
  for (const Field& node : fields_of(proto, number)) {
    for (const Field& output : fields_of(node.message(), schema::node::kOutput)) {
      names.push_back(output.text());
    }
  }
  return names;
}

/// The values that a GraphProto defines, without those of its subgraphs.
std::vector<std::string> defined_names(const Message& graph) {
  std::vector<std::string> names = node_outputs(graph, schema::graph::kNode);
  for (const Field& field : graph) {
    if (field.number() == schema::graph::kInput) {
      names.push_back(field.message().text(schema::value_info::kName));
    } else if (field.number() == schema::graph::kInitializer) {
      names.push_back(field.message().text(schema::tensor::kName));
    } else if (field.number() == schema::graph::kSparseInitializer) {
      const Message values = field.message().message(schema::sparse_tensor::kValues);
      names.push_back(values.text(schema::tensor::kName));
    }
  }
  return names;
}

/// Stands for a node without a name: its operator and the first value that it makes.
std::string label_of(const NodeSpec& node) {
  if (!node.name.empty()) {
    return node.name;
  }
  const auto output = std::ranges::find_if_not(node.outputs, &std::string::empty);
  return message("{}({})", node.op_type, output == node.outputs.end() ? "" : *output);
}

std::string describe(const Call& call) {
  return message("function {}, called by {}", quote(call.function.name), quote(call.path));
}

}  // namespace

std::string Scope::value_name(const std::string& name) const {
  if (call == nullptr || name.empty()) {
    return name;
  }
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    if (const auto entry = scope->names.find(name); entry != scope->names.end()) {
      return entry->second;
    }
  }
  fail(ErrorCode::kInvalidModel, "{}, needs {}, which none of its inputs or nodes defines",
       describe(*call), quote(name));
}

Inliner::Inliner(const Message& model, const Opsets& opsets) : opsets_(opsets) {
  for (const Field& field : fields_of(model, schema::model::kFunction)) {
    const Message proto = field.message();
    const std::string domain = canonical_domain(proto.text(schema::function::kDomain));
    const std::string name = proto.text(schema::function::kName);
    const std::string overload = proto.text(schema::function::kOverload);
    const Function function = {
        (domain.empty() ? "" : domain + ".") + name + (overload.empty() ? "" : ":" + overload),
        field, parse_opsets(proto, schema::function::kOpsetImport)};
    if (!functions_.try_emplace({domain, name, overload}, function).second) {
      fail(ErrorCode::kInvalidModel, "function {} is defined twice", quote(function.name));
    }
  }
  if (!functions_.empty()) {
    reserve_names(model.message(schema::model::kGraph));
  }
}

void Inliner::reserve_names(const Message& graph) {
  for (std::string& name : defined_names(graph)) {
    taken_.try_emplace(std::move(name));
  }
  for (const Field& node : fields_of(graph, schema::graph::kNode)) {
    for (const Field& attribute : fields_of(node.message(), schema::node::kAttribute)) {
      reserve_names(attribute.message().message(schema::attribute::kGraph));
    }
  }
}

std::string Inliner::fresh_name(const Call& call, const std::string& name) {
  const std::string wanted = call.path + "/" + name;
  spend(0, wanted.size());
  std::string fresh = wanted;
  while (!taken_.try_emplace(fresh).second) {
    fresh = message("{}#{}", wanted, ++taken_.at(wanted));
  }
  return fresh;
}

void Inliner::place(NodeSpec& node, const Scope& scope) {
  const bool is_own = scope.call != nullptr && scope.call->function.opsets.contains(node.domain);
  const Opsets& opsets = is_own ? scope.call->function.opsets : opsets_;
  if (const auto opset = opsets.find(node.domain); opset != opsets.end()) {
    node.opset = static_cast<int>(opset->second);
  }
  if (scope.call != nullptr) {
    node.name = scope.call->path + "/" + label_of(node);
    for (std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) {
        name = scope.value_name(name);
        spend(0, name.size());
      }
    }
  }
  spend(1, node.name.size());
}

const Function* Inliner::find(const NodeSpec& node, const std::string& overload) const {
  const auto entry = functions_.find({node.domain, node.op_type, overload});
  return entry == functions_.end() ? nullptr : &entry->second;
}

std::optional<ScopedAttribute> Inliner::resolve(const Field& attribute, const Scope& scope) {
  const std::string reference = attribute.message().text(schema::attribute::kReference);
  if (reference.empty()) {
    return ScopedAttribute{attribute, &scope};
  }
  if (scope.call == nullptr) {
    fail(ErrorCode::kInvalidModel, "the reference to attribute {} is not within a function",
         quote(reference));
  }
  const auto entry = scope.call->attributes.find(reference);
  if (entry == scope.call->attributes.end()) {
    return std::nullopt;
  }
  spend(0, entry->second.field.bytes().size());
  return entry->second;
}

void Inliner::expand(const Function& function, const NodeSpec& node, const Message& proto,
                     const Scope& scope, GraphBuilder& builder,
                     FunctionRef<void(const Message&, const Scope&)> add_node) {
  Call call = {function, scope.call, label_of(node), {}};
  for (const Call* caller = call.caller; caller != nullptr; caller = caller->caller) {
    if (&caller->function == &function) {
      fail(ErrorCode::kInvalidModel, "{}, is within a call to itself; functions may not recurse",
           describe(call));
    }
  }
  const Call* const enclosing = outermost_;
  outermost_ = enclosing == nullptr ? &call : enclosing;
  descend();
  spend(0, function.field.bytes().size());
  Scope body = {.call = &call};
  bind_attributes(proto, scope, body, call);
  bind_values(node, body, builder);
  for (const Field& inner : fields_of(function.field.message(), schema::function::kNode)) {
    add_node(inner.message(), body);
  }
  --depth_;
  outermost_ = enclosing;
}

void Inliner::bind_attributes(const Message& proto, const Scope& scope, const Scope& body,
                              Call& call) {
  for (const Field& field : fields_of(proto, schema::node::kAttribute)) {
    const std::string name = field.message().text(schema::attribute::kName);
    const std::optional<ScopedAttribute> value = resolve(field, scope);
    if (value && !call.attributes.try_emplace(name, *value).second) {
      fail(ErrorCode::kInvalidModel, "{}, is given attribute {} twice", describe(call),
           quote(name));
    }
  }
  for (const Field& field : fields_of(call.function.field.message(), schema::function::kDefault)) {
    call.attributes.try_emplace(field.message().text(schema::attribute::kName),
                                ScopedAttribute{field, &body});
  }
}

void Inliner::bind_values(const NodeSpec& node, Scope& body, GraphBuilder& builder) {
  const Call& call = *body.call;
  const Message function = call.function.field.message();
  const std::vector<Field> inputs = fields_of(function, schema::function::kInput);
  const std::vector<Field> outputs = fields_of(function, schema::function::kOutput);
  if (node.inputs.size() > inputs.size() || node.outputs.size() > outputs.size()) {
    fail(ErrorCode::kInvalidModel, "{}, has {} inputs and {} outputs, but the call has {} and {}",
         describe(call), inputs.size(), outputs.size(), node.inputs.size(), node.outputs.size());
  }
  // An output takes the caller's name for it.
  std::unordered_map<std::string, std::string> results;
  for (std::size_t index = 0; index < node.outputs.size(); ++index) {
    if (!node.outputs[index].empty()) {
      results.try_emplace(outputs[index].text(), node.outputs[index]);
    }
  }
  const auto define = [&](const std::string& name, const std::string& in_model) {
    if (!name.empty() && !body.names.try_emplace(name, in_model).second) {
      fail(ErrorCode::kInvalidModel, "{}, defines {} twice", describe(call), quote(name));
    }
  };
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    define(inputs[index].text(), index < node.inputs.size() ? node.inputs[index] : "");
  }
  for (const std::string& name : node_outputs(function, schema::function::kNode)) {
    const auto result = results.find(name);
    define(name, result == results.end() ? fresh_name(call, name) : result->second);
  }
  // An output that is also an input, or is listed twice, has a name already and needs an Identity.
  for (std::size_t index = 0; index < node.outputs.size(); ++index) {
    const std::string source = body.value_name(outputs[index].text());
    if (!node.outputs[index].empty() && source != node.outputs[index]) {
      NodeSpec identity = {"Identity", {source}, {node.outputs[index]}, {}, kIdentityOpset};
      identity.name = message("{}/output {}", call.path, index);
      spend(1, identity.name.size());
      builder.add_node(std::move(identity));
    }
  }
}

Subgraph Inliner::within_subgraph(const Message& graph, const Scope& outer,
                                  FunctionRef<Subgraph(const Scope&)> parse) {
  descend();
  Scope scope = {outer.call, &outer};
  if (scope.call != nullptr) {
    for (const std::string& name : defined_names(graph)) {
      if (!scope.names.contains(name)) {
        scope.names.emplace(name, fresh_name(*scope.call, name));
      }
    }
  }
  Subgraph subgraph = parse(scope);
  --depth_;
  return subgraph;
}

void Inliner::descend() {
  if (std::cmp_greater(++depth_, limit(Limit::kGraphDepth))) {
    exceed(Limit::kGraphDepth, message("calls and subgraphs are nested {} deep", depth_));
  }
}

void Inliner::spend(std::size_t nodes, std::size_t bytes) {
  if (outermost_ == nullptr) {
    return;
  }
  nodes_ += nodes;
  bytes_ += bytes;
  const bool has_too_many = nodes_ > limit(Limit::kFunctionNodes);
  if (has_too_many || bytes_ > limit(Limit::kFunctionBytes)) {
    exceed(has_too_many ? Limit::kFunctionNodes : Limit::kFunctionBytes,
           message("with {}, the model's calls expand to {} nodes and {} bytes",
                   describe(*outermost_), nodes_, bytes_));
  }
}

}  // namespace samebit::formats
