#include "formats/model/ort_model.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/limits.h"
#include "base/memory.h"
#include "formats/model/flat_table.h"
#include "formats/model/graph_proto.h"
#include "formats/model/raw_data.h"
#include "graph/builder.h"
#include "numerics/cast.h"

namespace samebit::formats {
namespace {

/// The places of the fields that are read, by table.
namespace ort {
// clang-format off
namespace file { enum : std::uint8_t { kVersion, kModel }; }
namespace model {
enum : std::uint8_t { kIrVersion, kOpsets, kProducerName, kProducerVersion, kDomain, kVersion,
                      kDescription, kGraph, kGraphDescription, kProperties };
}
namespace pair { enum : std::uint8_t { kKey, kValue }; }
namespace graph {
enum : std::uint8_t { kInitializers, kValues, kNodes, kInputs = 5, kOutputs, kSparseInitializers };
}
namespace node {
enum : std::uint8_t { kName, kDomain = 2, kOpType = 5, kInputs = 8, kOutputs, kAttributes };
}
namespace attribute {
enum : std::uint8_t { kName, kKind = 2, kFloat, kInt, kString, kTensor, kGraph, kFloats, kInts,
                      kStrings, kTensors };
}
namespace tensor { enum : std::uint8_t { kName, kShape = 2, kElement, kRawData, kStrings }; }
namespace sparse { enum : std::uint8_t { kValues, kIndices, kShape }; }
namespace value { enum : std::uint8_t { kName, kType = 2 }; }
namespace type { enum : std::uint8_t { kKind = 1, kDetail }; }
namespace type_kind { enum : std::uint8_t { kTensor = 1, kSequence, kMap }; }
namespace detail { enum : std::uint8_t { kElement, kShape, kItem = 0, kKey = 0, kValue }; }
namespace dimension { enum : std::uint8_t { kKind, kSize, kName }; }
// clang-format on
}  // namespace ort

/// The versions that ONNX Runtime 1.13 and later write.
constexpr std::array<std::string_view, 2> kOrtFormatVersions = {"5", "6"};

int one_level_deeper(int depth) {
  if (std::cmp_greater_equal(depth, limit(Limit::kGraphDepth))) {
    exceed(Limit::kGraphDepth, message("it is nested {} deep", depth + 1));
  }
  return depth + 1;
}

Type read_type(const FlatTable& type, int depth = 0) {
  const FlatTable detail = type.table(ort::type::kDetail);
  const auto content = [&](int field) {
    return std::vector{read_type(detail.table(field), one_level_deeper(depth))};
  };
  switch (type.number<std::uint8_t>(ort::type::kKind)) {
    case ort::type_kind::kTensor: {
      const ElementType element = element_type_from(detail.number<int>(ort::detail::kElement));
      return element == ElementType::kUndefined ? Type() : Type::tensor(element);
    }
    case ort::type_kind::kSequence:
      return {Type::Kind::kSequence, ElementType::kUndefined, content(ort::detail::kItem)};
    case ort::type_kind::kMap:
      return {Type::Kind::kMap, element_type_from(detail.number<int>(ort::detail::kKey)),
              content(ort::detail::kValue)};
    default:
      return {};
  }
}

Dimension read_dimension(const FlatTable& dimension) {
  constexpr std::int8_t kIsSize = 1;
  const auto size = dimension.number<std::int64_t>(ort::dimension::kSize);
  if (dimension.number<std::int8_t>(ort::dimension::kKind) == kIsSize && size >= 0) {
    return {.size = size};
  }
  return {.name = dimension.text(ort::dimension::kName)};
}

ValueInfo read_declaration(const FlatTable& value) {
  const FlatTable type = value.table(ort::value::kType);
  ValueInfo info = {.name = value.text(ort::value::kName), .type = read_type(type)};
  if (!info.type.is_tensor()) {
    return info;
  }
  if (const FlatTable shape = type.table(ort::type::kDetail).table(ort::detail::kShape)) {
    info.shape.emplace();
    for (const FlatTable& dimension : shape.tables(0)) {
      info.shape->push_back(read_dimension(dimension.table(0)));
    }
  }
  return info;
}

/// A sparse tensor's indices are stored in the narrowest type that holds them.
Tensor widened(const Tensor& indices) {
  using enum ElementType;
  if (indices.type() != kInt8 && indices.type() != kInt16 && indices.type() != kInt32) {
    return indices;
  }
  Tensor wide(kInt64, indices.shape());
  numerics::cast_elements(indices.type(), aligned(indices).data(), kInt64, wide.data(),
                          wide.size());
  return wide;
}

class OrtGraphReader {
 public:
  OrtGraphReader(const SharedBytes& bytes, const Opsets& opsets) : bytes_(bytes), opsets_(opsets) {}

  GraphBuilder read(const FlatTable& graph, int depth) const {
    std::unordered_map<std::string, FlatTable> values;
    for (const FlatTable& value : graph.tables(ort::graph::kValues)) {
      values.emplace(value.text(ort::value::kName), value);
    }
    const auto declaration = [&](const std::string& name) {
      const auto found = values.find(name);
      return found == values.end() ? ValueInfo{.name = name} : read_declaration(found->second);
    };
    GraphBuilder builder;
    for (const std::string& name : graph.texts(ort::graph::kInputs)) {
      builder.add_input(declaration(name));
    }
    for (const FlatTable& tensor : graph.tables(ort::graph::kInitializers)) {
      builder.add_initializer(tensor.text(ort::tensor::kName), read_tensor(tensor));
    }
    for (const FlatTable& sparse : graph.tables(ort::graph::kSparseInitializers)) {
      const FlatTable given = sparse.table(ort::sparse::kValues);
      builder.add_initializer(
          given.text(ort::tensor::kName),
          densify(read_tensor(given), widened(read_tensor(sparse.table(ort::sparse::kIndices))),
                  Shape(sparse.numbers<std::int64_t>(ort::sparse::kShape))));
    }
    for (const FlatTable& node : graph.tables(ort::graph::kNodes)) {
      builder.add_node(read_node(node, depth));
    }
    for (const std::string& name : graph.texts(ort::graph::kOutputs)) {
      builder.add_output(declaration(name));
    }
    return builder;
  }

 private:
  Tensor read_tensor(const FlatTable& tensor) const {
    return within("tensor " + quote(tensor.text(ort::tensor::kName)), [&] {
      const ElementType type = element_type_from(tensor.number<int>(ort::tensor::kElement));
      const Shape shape(tensor.numbers<std::int64_t>(ort::tensor::kShape));
      if (type == ElementType::kUndefined) {
        fail(ErrorCode::kMalformedFile, "it has no element type");
      }
      return type == ElementType::kString
                 ? from_strings(shape, tensor.texts(ort::tensor::kStrings))
                 : from_raw_data(type, shape, bytes_.part(tensor.bytes(ort::tensor::kRawData)));
    });
  }

  NodeSpec read_node(const FlatTable& node, int depth) const {
    NodeSpec spec = {.op_type = node.text(ort::node::kOpType),
                     .inputs = node.texts(ort::node::kInputs),
                     .outputs = node.texts(ort::node::kOutputs),
                     .name = node.text(ort::node::kName),
                     .domain = canonical_domain(node.text(ort::node::kDomain))};
    const auto imported = opsets_.find(spec.domain);
    spec.opset = imported == opsets_.end() ? 0 : static_cast<int>(imported->second);
    for (const FlatTable& attribute : node.tables(ort::node::kAttributes)) {
      const std::string name = attribute.text(ort::attribute::kName);
      spec.attributes.set(name,
                          within(message("attribute {} of node {}", quote(name), quote(spec.name)),
                                 [&] { return read_attribute(attribute, depth); }));
    }
    return spec;
  }

  Attribute read_attribute(const FlatTable& attribute, int depth) const {
    namespace field = ort::attribute;
    // The kinds are numbered from 1, in the order of their fields.
    switch (std::int64_t{attribute.number<int>(field::kKind)} + field::kFloat - 1) {
      case field::kFloat:
        return attribute.number<float>(field::kFloat);
      case field::kInt:
        return attribute.number<std::int64_t>(field::kInt);
      case field::kString:
        return attribute.text(field::kString);
      case field::kTensor:
        return read_tensor(attribute.table(field::kTensor));
      case field::kGraph:
        return read(attribute.table(field::kGraph), one_level_deeper(depth)).finish_subgraph();
      case field::kFloats:
        return attribute.numbers<float>(field::kFloats);
      case field::kInts:
        return attribute.numbers<std::int64_t>(field::kInts);
      case field::kStrings:
        return attribute.texts(field::kStrings);
      case field::kTensors: {
        std::vector<Tensor> tensors;
        for (const FlatTable& tensor : attribute.tables(field::kTensors)) {
          tensors.push_back(read_tensor(tensor));
        }
        return tensors;
      }
      default:
        fail(ErrorCode::kUnsupported, "it is of a kind that samebit does not read");
    }
  }

  const SharedBytes& bytes_;
  const Opsets& opsets_;
};

ModelMetadata read_ort_metadata(const FlatTable& model) {
  ModelMetadata metadata = {
      .ir_version = model.number<std::int64_t>(ort::model::kIrVersion),
      .model_version = model.number<std::int64_t>(ort::model::kVersion),
      .producer_name = model.text(ort::model::kProducerName),
      .producer_version = model.text(ort::model::kProducerVersion),
      .domain = model.text(ort::model::kDomain),
      .description = model.text(ort::model::kDescription),
      .graph_description = model.text(ort::model::kGraphDescription),
  };
  for (const FlatTable& opset : model.tables(ort::model::kOpsets)) {
    import_opset(opset.text(ort::pair::kKey), opset.number<std::int64_t>(ort::pair::kValue),
                 metadata.opsets);
  }
  for (const FlatTable& property : model.tables(ort::model::kProperties)) {
    metadata.properties[property.text(ort::pair::kKey)] = property.text(ort::pair::kValue);
  }
  return metadata;
}

}  // namespace

bool is_ort_model(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == "ORTM";
}

Model parse_ort_model(const SharedBytes& bytes) {
  FlatTable::Buffer buffer(bytes.view);
  const FlatTable file = buffer.root();
  const std::string version = file.text(ort::file::kVersion);
  if (std::ranges::count(kOrtFormatVersions, version) == 0) {
    fail(ErrorCode::kUnsupported,
         "it is version {} of the .ort format, and samebit reads 5 and 6; use the .onnx file",
         quote(version));
  }
  const FlatTable stored = file.table(ort::file::kModel);
  const FlatTable graph = stored.table(ort::model::kGraph);
  if (!graph) {
    fail(ErrorCode::kMalformedFile, "it holds no graph");
  }
  Model model = {.metadata = read_ort_metadata(stored)};
  model.graph = OrtGraphReader(bytes, model.metadata.opsets).read(graph, 0).finish();
  return model;
}

}  // namespace samebit::formats
