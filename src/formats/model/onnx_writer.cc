#include "formats/model/onnx_writer.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/output_file.h"
#include "base/strides.h"
#include "formats/elements.h"
#include "formats/model/raw_data.h"
#include "formats/model/schema.h"
#include "formats/model/wire.h"
#include "numerics/cast.h"

namespace samebit::formats {
namespace {

/// From this version on, an initializer need not be an input.
constexpr std::int64_t kFirstIrWithConstants = 4;

class Fields {
 public:
  Fields& integer(std::uint32_t number, std::int64_t value) {
    add_tag(number, wire::Encoding::kVarint);
    add_varint(static_cast<std::uint64_t>(value));
    return *this;
  }
  Fields& real(std::uint32_t number, float value) {
    add_tag(number, wire::Encoding::kFixed32);
    bytes += little_endian_bytes(std::bit_cast<std::uint32_t>(value), sizeof(value));
    return *this;
  }
  Fields& text(std::uint32_t number, std::string_view value) {
    add_tag(number, wire::Encoding::kBytes);
    add_varint(value.size());
    bytes += value;
    return *this;
  }
  Fields& part(std::uint32_t number, const Fields& inner) { return text(number, inner.bytes); }

  std::string bytes;

 private:
  void add_tag(std::uint32_t number, wire::Encoding encoding) {
    add_varint(number * 8 + static_cast<std::uint32_t>(encoding));
  }
  void add_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) {
      bytes += static_cast<char>(value | 0x80U);
    }
    bytes += static_cast<char>(value);
  }
};

Fields write_type(const Type& type, const std::optional<std::vector<Dimension>>& shape = {}) {
  namespace detail = schema::type_detail;
  Fields inner;
  switch (type.kind) {
    case Type::Kind::kTensor: {
      Fields dimensions;
      for (const Dimension& dimension : shape.value_or(std::vector<Dimension>())) {
        Fields one;
        if (dimension.size) {
          one.integer(schema::dimension::kSize, *dimension.size);
        } else if (!dimension.name.empty()) {
          one.text(schema::dimension::kName, dimension.name);
        }
        dimensions.part(schema::shape::kDimension, one);
      }
      inner.integer(detail::kElement, static_cast<int>(type.element));
      return Fields().part(schema::type::kTensor,
                           shape ? inner.part(detail::kShape, dimensions) : inner);
    }
    case Type::Kind::kMap:
      inner.integer(detail::kMapKey, static_cast<int>(type.element));
      return Fields().part(schema::type::kMap,
                           inner.part(detail::kMapValue, write_type(type.contents.at(0))));
    case Type::Kind::kSequence:
    case Type::Kind::kOptional:
      return Fields().part(
          type.kind == Type::Kind::kSequence ? schema::type::kSequence : schema::type::kOptional,
          inner.part(detail::kContent, write_type(type.contents.at(0))));
    case Type::Kind::kUnknown:
      break;
  }
  return {};
}

Fields write_declaration(const ValueInfo& info) {
  Fields fields;
  fields.text(schema::value_info::kName, info.name);
  return info.type.kind == Type::Kind::kUnknown
             ? fields
             : fields.part(schema::value_info::kType, write_type(info.type, info.shape));
}

Fields write_tensor_header(const std::string& name, const Tensor& tensor) {
  Fields fields;
  for (const std::int64_t size : tensor.shape()) {
    fields.integer(schema::tensor::kDimensions, size);
  }
  fields.integer(schema::tensor::kElementType, static_cast<int>(tensor.type()));
  return fields.text(schema::tensor::kName, name);
}

Tensor raw_elements(const Tensor& tensor) {
  return bit_width(tensor.type()) < 8 ? pack_narrow_elements(tensor) : tensor;
}

std::string_view bytes_of(const Tensor& raw) {
  return {static_cast<const char*>(raw.data()), raw.byte_size()};
}

Fields write_property(std::string_view key, std::string_view value) {
  return Fields().text(schema::property::kKey, key).text(schema::property::kValue, value);
}

/// Gathers the large weights of a model, for a file of their own.
class DataWriter {
 public:
  explicit DataWriter(std::filesystem::path path) : path_(std::move(path)) {}

  /// A TensorProto that refers to the file, unless the tensor is small.
  std::string add(const std::string& name, const Tensor& tensor) {
    if (tensor.type() == ElementType::kString || tensor.byte_size() < kPageBytes) {
      return serialize_tensor(name, tensor);
    }
    const std::string_view bytes = bytes_of(tensors_.emplace_back(raw_elements(tensor)));
    Fields fields = write_tensor_header(name, tensor);
    fields
        .part(schema::tensor::kExternalData, write_property("location", path_.filename().string()))
        .part(schema::tensor::kExternalData, write_property("offset", std::to_string(size_)))
        .part(schema::tensor::kExternalData, write_property("length", std::to_string(bytes.size())))
        .integer(schema::tensor::kIsExternal, 1);
    pieces_.push_back(bytes);
    pieces_.push_back(std::string_view(padding_).substr(0, -bytes.size() % kPageBytes));
    size_ += bytes.size() + pieces_.back().size();
    return std::move(fields.bytes);
  }

  void write() const { write_file(path_, pieces_); }

 private:
  /// Each weight starts on a page, so that a runtime can map it.
  static constexpr std::size_t kPageBytes = 4096;

  std::filesystem::path path_;
  std::string padding_ = std::string(kPageBytes, '\0');
  std::vector<Tensor> tensors_;
  std::vector<std::string_view> pieces_;
  std::uint64_t size_ = 0;
};

Fields write_graph(const Graph& graph, const std::string& name, DataWriter* data = nullptr);

/// Writes an attribute's value, and returns its kind as AttributeProto numbers them.
struct AttributeWriter {
  using Strings = std::vector<std::string>;

  int operator()(float value) const {
    fields.real(schema::attribute::kFloat, value);
    return 1;
  }
  int operator()(std::int64_t value) const {
    fields.integer(schema::attribute::kInt, value);
    return 2;
  }
  int operator()(const std::string& value) const {
    fields.text(schema::attribute::kString, value);
    return 3;
  }
  int operator()(const Tensor& value) const {
    fields.text(schema::attribute::kTensor, serialize_tensor("", value));
    return 4;
  }
  int operator()(const Subgraph& value) const {
    fields.part(schema::attribute::kGraph, write_graph(*value, "body"));
    return 5;
  }
  int operator()(const std::vector<float>& values) const {
    std::ranges::for_each(values, [&](float x) { fields.real(schema::attribute::kFloats, x); });
    return 6;
  }
  int operator()(const Ints& values) const {
    std::ranges::for_each(values, [&](auto x) { fields.integer(schema::attribute::kInts, x); });
    return 7;
  }
  int operator()(const Strings& values) const {
    std::ranges::for_each(values, [&](auto& x) { fields.text(schema::attribute::kStrings, x); });
    return 8;
  }
  int operator()(const std::vector<Tensor>& values) const {
    for (const Tensor& value : values) {
      fields.text(schema::attribute::kTensors, serialize_tensor("", value));
    }
    return 9;
  }
  int operator()(const Type& value) const {
    fields.part(schema::attribute::kType, write_type(value));
    return 13;
  }

  Fields& fields;
};

Fields write_node(const Graph& graph, const Node& node) {
  Fields fields;
  for (const std::string& input : graph.names_of(node.inputs)) {
    fields.text(schema::node::kInput, input);
  }
  for (const std::string& output : graph.names_of(node.outputs)) {
    fields.text(schema::node::kOutput, output);
  }
  fields.text(schema::node::kName, node.name).text(schema::node::kOpType, node.op_type);
  for (const auto& [name, value] : node.attributes) {
    Fields attribute;
    attribute.text(schema::attribute::kName, name);
    const int kind = std::visit(AttributeWriter{attribute}, value);
    fields.part(schema::node::kAttribute, attribute.integer(schema::attribute::kKind, kind));
  }
  return fields.text(schema::node::kDomain, node.domain);
}

Fields write_graph(const Graph& graph, const std::string& name, DataWriter* data) {
  Fields fields;
  for (const Node& node : graph.nodes) {
    fields.part(schema::graph::kNode, write_node(graph, node));
  }
  fields.text(schema::graph::kName, name);
  for (const GraphValue& value : graph.values) {
    if (value.constant) {
      fields.text(schema::graph::kInitializer, data == nullptr
                                                   ? serialize_tensor(value.name, *value.constant)
                                                   : data->add(value.name, *value.constant));
    }
  }
  for (const ValueId input : graph.inputs) {
    fields.part(schema::graph::kInput, write_declaration(graph.values[input]));
  }
  for (const ValueId output : graph.outputs) {
    fields.part(schema::graph::kOutput, write_declaration(graph.values[output]));
  }
  return fields;
}

std::string write_model_fields(const Model& model, DataWriter* data) {
  const ModelMetadata& metadata = model.metadata;
  Fields fields;
  fields.integer(schema::model::kIrVersion, std::max(metadata.ir_version, kFirstIrWithConstants))
      .text(schema::model::kProducerName, metadata.producer_name)
      .text(schema::model::kProducerVersion, metadata.producer_version)
      .text(schema::model::kDomain, metadata.domain)
      .integer(schema::model::kModelVersion, metadata.model_version)
      .text(schema::model::kDescription, metadata.description);
  for (const auto& [domain, version] : metadata.opsets) {
    fields.part(schema::model::kOpsetImport, Fields()
                                                 .text(schema::opset_import::kDomain, domain)
                                                 .integer(schema::opset_import::kVersion, version));
  }
  for (const auto& [key, value] : metadata.properties) {
    fields.part(schema::model::kProperty, write_property(key, value));
  }
  Fields graph =
      write_graph(model.graph, metadata.graph_name.empty() ? "graph" : metadata.graph_name, data);
  fields.part(schema::model::kGraph,
              graph.text(schema::graph::kDescription, metadata.graph_description));
  if (fields.bytes.size() > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorCode::kUnsupported, "the model takes {} bytes, and one file can hold only 2 GiB",
         fields.bytes.size());
  }
  return std::move(fields.bytes);
}

/// A SequenceProto or an OptionalProto.
Fields write_container(const std::string& name, std::span<const Value> items, const Type& type) {
  namespace field = schema::container;
  std::uint32_t number = field::kTensor;
  if (type.kind == Type::Kind::kSequence) {
    number = field::kSequence;
  } else if (type.kind == Type::Kind::kMap) {
    number = field::kMap;
  } else if (type.kind == Type::Kind::kOptional) {
    number = field::kOptional;
  }
  // The kinds count from 1, in the order of their fields.
  Fields fields = Fields().text(field::kName, name).integer(field::kKind, number - field::kKind);
  for (const Value& item : items) {
    fields.text(number, serialize_value("", item, type));
  }
  return fields;
}

Fields write_map(const std::string& name, const Value::Map& map) {
  const auto& [keys, values] = map;
  Fields fields = Fields().text(schema::map::kName, name);
  fields.integer(schema::map::kKeyType, static_cast<int>(keys.type()));
  const bool has_text_keys = keys.type() == ElementType::kString;
  const Tensor numbers = has_text_keys ? Tensor() : numerics::cast(keys, ElementType::kInt64);
  std::vector<Value> items;
  for (std::int64_t index = 0; index < keys.size(); ++index) {
    if (has_text_keys) {
      fields.text(schema::map::kStringKeys, keys.elements<std::string>()[index]);
    } else {
      fields.integer(schema::map::kKeys, numbers.elements<std::int64_t>()[index]);
    }
    items.emplace_back(
        Tensor::borrow(values.type(), {}, advance(values.data(), values.type(), index)));
  }
  return fields.part(schema::map::kValues, write_container("", items, Type::tensor(values.type())));
}

}  // namespace

std::string serialize_value(const std::string& name, const Value& value, const Type& type) {
  if (type.kind == Type::Kind::kOptional) {
    return write_container(name, {&value, value.is_none() ? 0U : 1U}, type.contents.at(0)).bytes;
  }
  if (value.is_sequence()) {
    return write_container(name, value.sequence(),
                           type.contents.empty() ? Type() : type.contents[0])
        .bytes;
  }
  return value.is_map() ? write_map(name, value.map()).bytes
                        : serialize_tensor(name, value.tensor());
}

std::string serialize_tensor(const std::string& name, const Tensor& tensor) {
  Fields fields = write_tensor_header(name, tensor);
  if (tensor.type() == ElementType::kString) {
    for (const std::string& text : tensor.elements<std::string>()) {
      fields.text(schema::tensor::kStrings, text);
    }
  } else {
    fields.text(schema::tensor::kRawData, bytes_of(raw_elements(tensor)));
  }
  return std::move(fields.bytes);
}

std::string serialize_model(const Model& model) {
  return write_model_fields(model, nullptr);
}

bool fits_one_file(const Model& model) {
  // The rest of the 2 GiB is for nodes, and the tensors in their attributes.
  constexpr std::uint64_t kMostWeightBytes = std::uint64_t{3} << 29U;
  std::uint64_t bytes = 0;
  for (const GraphValue& value : model.graph.values) {
    bytes += value.constant ? value.constant->byte_size() : 0;
  }
  return bytes <= kMostWeightBytes;
}

void write_model(const std::filesystem::path& path, const Model& model) {
  if (fits_one_file(model)) {
    write_file(path, serialize_model(model));
    return;
  }
  InputGuard::expect_no_input(path);
  DataWriter data(std::filesystem::path(path) += ".data");
  const std::string bytes = write_model_fields(model, &data);
  data.write();
  write_file(path, bytes);
}

void write_test_case(const std::filesystem::path& folder, const Model& model,
                     std::span<const NamedValue> inputs, std::span<const NamedValue> outputs) {
  const std::filesystem::path data_set = folder / "test_data_set_0";
  if (std::error_code error; !create_directories(data_set, error)) {
    fail(ErrorCode::kIo, "cannot make {}: {}", quote(data_set.string()),
         error ? error.message() : "it is there already");
  }
  write_model(folder / "model.onnx", model);
  for (const auto& [role, values] : {std::pair("input", inputs), std::pair("output", outputs)}) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      write_file(data_set / message("{}_{}.pb", role, index),
                 serialize_tensor(values[index].name, values[index].value.tensor()));
    }
  }
}

}  // namespace samebit::formats
