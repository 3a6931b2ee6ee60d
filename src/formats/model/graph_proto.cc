#include "formats/model/graph_proto.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/job.h"
#include "base/limits.h"
#include "formats/model/functions.h"
#include "formats/model/schema.h"
#include "graph/builder.h"

namespace samebit::formats {
namespace {

using wire::Field;
using wire::Message;

Type parse_type(const Message& proto) {
  namespace detail = schema::type_detail;
  for (const Field& field : proto) {
    switch (field.number()) {
      case schema::type::kTensor:
      case schema::type::kSparseTensor: {
        const ElementType element = element_type_from(field.message().integer(detail::kElement));
        return element == ElementType::kUndefined ? Type() : Type::tensor(element);
      }
      case schema::type::kSequence:
      case schema::type::kOptional:
        return {field.number() == schema::type::kSequence ? Type::Kind::kSequence
                                                          : Type::Kind::kOptional,
                ElementType::kUndefined,
                {parse_type(field.message().message(detail::kContent))}};
      case schema::type::kMap:
        return {Type::Kind::kMap,
                element_type_from(field.message().integer(detail::kMapKey)),
                {parse_type(field.message().message(detail::kMapValue))}};
      default:
        break;
    }
  }
  return {};
}

Dimension parse_dimension(const Message& proto) {
  // Some exporters write -1 for a size that may vary.
  const std::int64_t size = proto.integer(schema::dimension::kSize);
  if (proto.has(schema::dimension::kSize) && size >= 0) {
    return {.size = size};
  }
  return {.name = proto.text(schema::dimension::kName)};
}

ValueInfo parse_value_info(const Message& proto, const Scope& scope) {
  const Message type = proto.message(schema::value_info::kType);
  ValueInfo info = {.name = scope.value_name(proto.text(schema::value_info::kName)),
                    .type = parse_type(type)};
  const Message tensor = type.message(schema::type::kTensor);
  if (tensor.has(schema::type_detail::kShape)) {
    info.shape.emplace();
    for (const Field& field :
         tensor.message(schema::type_detail::kShape).fields(schema::shape::kDimension)) {
      expect_rank(info.shape->size() + 1);
      info.shape->push_back(parse_dimension(field.message()));
    }
  }
  return info;
}

/// What must be known of an attribute before its value is read. One pass finds it all, since a
/// forest's attributes have millions of fields.
struct AttributeHeading {
  explicit AttributeHeading(const Message& attribute) {
    for (const Field& field : attribute) {
      ++field_count;
      if (field.number() == schema::attribute::kName) {
        name = field.text();
      } else if (field.number() == schema::attribute::kKind) {
        kind = field.integer();
      } else if (field.number() == schema::attribute::kReference) {
        may_refer = true;
      }
    }
  }

  std::string name;
  std::int64_t kind = 0;
  bool may_refer = false;
  /// Bounds the length of a list that is not packed, such as a forest's long ones.
  std::size_t field_count = 0;
};

/// The number of the field that holds an attribute's value, or 0.
std::uint32_t value_field_of(const Message& attribute, std::int64_t kind) {
  namespace field = schema::attribute;
  // In the order of AttributeProto.AttributeType, from 1.
  static constexpr auto kValueFields = std::to_array<std::uint32_t>(
      {field::kFloat, field::kInt, field::kString, field::kTensor, field::kGraph, field::kFloats,
       field::kInts, field::kStrings, field::kTensors, field::kGraphs, field::kSparseTensor,
       field::kSparseTensors, field::kType, field::kTypes});
  if (kind > 0 && std::cmp_less_equal(kind, kValueFields.size())) {
    return kValueFields.at(kind - 1);
  }
  // The first version of the format did not state the kind.
  for (const std::uint32_t number : kValueFields) {
    if (attribute.has(number)) {
      return number;
    }
  }
  return 0;
}

class GraphParser {
 public:
  GraphParser(Inliner& inliner, TensorStorage& storage) : inliner_(inliner), storage_(storage) {}

  GraphBuilder parse(const Message& proto, const Scope& scope) {
    GraphBuilder builder;
    for (const Field& field : proto) {
      switch (field.number()) {
        case schema::graph::kNode:
          add_node(field.message(), scope, builder);
          break;
        case schema::graph::kInitializer:
        case schema::graph::kSparseInitializer: {
          NamedTensor named = field.number() == schema::graph::kInitializer
                                  ? parse_initializer(field.message(), storage_)
                                  : parse_sparse_tensor(field.message(), storage_);
          builder.add_initializer(scope.value_name(named.name), std::move(named.tensor));
          break;
        }
        case schema::graph::kInput:
          builder.add_input(parse_value_info(field.message(), scope));
          break;
        case schema::graph::kOutput:
          builder.add_output(parse_value_info(field.message(), scope));
          break;
        default:
          break;
      }
    }
    return builder;
  }

 private:
  NamedTensor parse_any_tensor(const Message& proto, bool is_sparse) {
    return is_sparse ? parse_sparse_tensor(proto, storage_) : parse_tensor(proto, storage_);
  }

  void add_node(const Message& proto, const Scope& scope, GraphBuilder& builder) {
    check_stop();
    NodeSpec node = {.op_type = proto.text(schema::node::kOpType),
                     .name = proto.text(schema::node::kName),
                     .domain = canonical_domain(proto.text(schema::node::kDomain))};
    for (const Field& field : proto) {
      if (field.number() == schema::node::kInput) {
        node.inputs.push_back(field.text());
      } else if (field.number() == schema::node::kOutput) {
        node.outputs.push_back(field.text());
      }
    }
    inliner_.place(node, scope);
    if (const Function* function = inliner_.find(node, proto.text(schema::node::kOverload))) {
      inliner_.expand(
          *function, node, proto, scope, builder,
          [&](const Message& inner, const Scope& body) { add_node(inner, body, builder); });
      return;
    }
    for (const Field& field : proto.fields(schema::node::kAttribute)) {
      add_attribute(field, scope, node);
    }
    builder.add_node(std::move(node));
  }

  void add_attribute(const Field& field, const Scope& scope, NodeSpec& node) {
    const AttributeHeading heading(field.message());
    const std::string& name = heading.name;
    try {
      if (node.attributes.contains(name)) {
        fail(ErrorCode::kInvalidModel, "it is given twice");
      }
      if (!heading.may_refer) {
        node.attributes.set(name, parse_attribute(field.message(), heading, scope));
      } else if (const std::optional<ScopedAttribute> found = inliner_.resolve(field, scope)) {
        const Message proto = found->field.message();
        node.attributes.set(name, parse_attribute(proto, AttributeHeading(proto), *found->scope));
      }
    } catch (const Error& error) {
      const std::string op_type = escaped(node.op_type);
      fail(error.code(), "attribute {} of {}: {}", quote(name),
           node.name.empty() ? message("a {} node", op_type)
                             : message("node {} ({})", quote(node.name), op_type),
           error.what());
    }
  }

  Attribute parse_attribute(const Message& proto, const AttributeHeading& heading,
                            const Scope& scope) {
    switch (const std::uint32_t number = value_field_of(proto, heading.kind)) {
      case schema::attribute::kInt:
        return proto.integer(number);
      case schema::attribute::kFloat: {
        const std::vector<float> floats = proto.floats(number, heading.field_count);
        return floats.empty() ? 0.0F : floats.back();
      }
      case schema::attribute::kString:
        return proto.text(number);
      case schema::attribute::kTensor:
      case schema::attribute::kSparseTensor:
        return parse_any_tensor(proto.message(number), number != schema::attribute::kTensor).tensor;
      case schema::attribute::kGraph: {
        const Message graph = proto.message(number);
        return inliner_.within_subgraph(graph, scope, [&](const Scope& inner) {
          return parse(graph, inner).finish_subgraph();
        });
      }
      case schema::attribute::kType:
        return parse_type(proto.message(number));
      case schema::attribute::kInts:
        return proto.integers(number, heading.field_count);
      case schema::attribute::kFloats:
        return proto.floats(number, heading.field_count);
      case schema::attribute::kStrings:
        return proto.texts(number, heading.field_count);
      case schema::attribute::kTensors:
      case schema::attribute::kSparseTensors:
        return parse_tensors(proto, number);
      case schema::attribute::kGraphs:
      case schema::attribute::kTypes:
        fail(ErrorCode::kUnsupported, "samebit does not read lists of graphs or of types");
      default:
        fail(ErrorCode::kInvalidModel, "it has no value");
    }
  }

  std::vector<Tensor> parse_tensors(const Message& proto, std::uint32_t number) {
    const bool is_sparse = number == schema::attribute::kSparseTensors;
    std::vector<Tensor> tensors;
    for (const Field& field : proto.fields(number)) {
      tensors.push_back(parse_any_tensor(field.message(), is_sparse).tensor);
    }
    return tensors;
  }

  Inliner& inliner_;
  TensorStorage& storage_;
};

}  // namespace

std::string canonical_domain(std::string domain) {
  return domain == "ai.onnx" ? "" : std::move(domain);
}

void import_opset(std::string domain, std::int64_t version, Opsets& opsets) {
  if (version < 0 || !std::in_range<int>(version)) {
    fail(ErrorCode::kInvalidModel, "it imports version {} of the domain {}", version,
         quote(domain));
  }
  std::int64_t& highest = opsets[canonical_domain(std::move(domain))];
  highest = std::max(highest, version);
}

Opsets parse_opsets(const Message& proto, std::uint32_t number) {
  Opsets opsets;
  for (const Field& field : proto.fields(number)) {
    const Message import = field.message();
    import_opset(import.text(schema::opset_import::kDomain),
                 import.integer(schema::opset_import::kVersion), opsets);
  }
  return opsets;
}

Graph parse_graph(const Message& model, const Opsets& opsets, TensorStorage& storage) {
  Inliner inliner(model, opsets);
  return GraphParser(inliner, storage)
      .parse(model.message(schema::model::kGraph), Scope())
      .finish();
}

}  // namespace samebit::formats
