#include "formats/model/tensor_proto.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/float6.h"
#include "base/parse.h"
#include "formats/model/raw_data.h"
#include "formats/model/schema.h"

namespace samebit::formats {
namespace {

using wire::Encoding;

Shape parse_dimensions(const wire::Message& proto, std::uint32_t number) {
  Shape shape;
  for (const wire::Field& field : proto.fields(number)) {
    field.for_each_number(Encoding::kVarint, [&](std::uint64_t size) {
      shape.push_back(static_cast<std::int64_t>(size));
    });
  }
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    fail(ErrorCode::kInvalidModel, "the shape {} has a negative dimension", shape);
  }
  return shape;
}

/// The repeated field that holds a type's elements, and the bytes of raw data per value in it.
struct TypedField {
  std::uint32_t number;
  Encoding encoding;
  std::size_t width;
};

TypedField typed_field_of(ElementType type) {
  switch (type) {
    case ElementType::kFloat32:
    case ElementType::kComplex64:
      return {schema::tensor::kFloats, Encoding::kFixed32, 4};
    case ElementType::kFloat64:
    case ElementType::kComplex128:
      return {schema::tensor::kDoubles, Encoding::kFixed64, 8};
    case ElementType::kInt64:
      return {schema::tensor::kInt64s, Encoding::kVarint, 8};
    case ElementType::kUInt32:
    case ElementType::kUInt64:
      return {schema::tensor::kUInt64s, Encoding::kVarint, size_of(type)};
    default:
      return {schema::tensor::kInt32s, Encoding::kVarint, size_of(type)};
  }
}

/// Turns a typed field into the raw data that means the same.
SharedBytes gather_typed_field(const wire::Message& proto, ElementType type) {
  const TypedField typed = typed_field_of(type);
  std::string raw;
  for (const wire::Field& field : proto.fields(typed.number)) {
    field.for_each_number(typed.encoding, [&](std::uint64_t value) {
      if (typed.encoding != Encoding::kVarint) {
        raw.append(reinterpret_cast<const char*>(&value), typed.width);
      } else if (typed.number == schema::tensor::kInt32s) {
        append_element(type, static_cast<std::int32_t>(value), raw);
      } else {
        append_element(type, static_cast<std::int64_t>(value), raw);
      }
    });
  }
  return share(std::move(raw));
}

std::uint64_t parse_byte_count(const std::string& key, const std::string& text) {
  const auto count = parse_number<std::uint64_t>(text);
  if (!count) {
    fail(ErrorCode::kInvalidModel, "its external data has the {} {}, which is no number of bytes",
         key, quote(text));
  }
  return *count;
}

SharedBytes read_external(const wire::Message& proto, std::uint64_t size, TensorStorage& storage) {
  std::string location;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  for (const wire::Field& field : proto.fields(schema::tensor::kExternalData)) {
    const std::string key = field.message().text(schema::property::kKey);
    const std::string value = field.message().text(schema::property::kValue);
    if (key == "location") {
      location = value;
    } else if (key == "offset") {
      offset = parse_byte_count(key, value);
    } else if (key == "length") {
      length = parse_byte_count(key, value);
    }
  }
  return storage.external.read(location, offset, length == 0 ? size : length, storage.supplies);
}

Tensor parse_elements(const wire::Message& proto, TensorStorage& storage) {
  const ElementType type = element_type_from(proto.integer(schema::tensor::kElementType));
  if (type == ElementType::kUndefined) {
    fail(ErrorCode::kMalformedFile, "it has no element type");
  }
  if (proto.has(schema::tensor::kSegment)) {
    fail(ErrorCode::kUnsupported, "it is stored in segments, which samebit does not read");
  }
  const Shape shape = parse_dimensions(proto, schema::tensor::kDimensions);
  if (type == ElementType::kString) {
    return from_strings(shape, proto.texts(schema::tensor::kStrings));
  }
  if (proto.integer(schema::tensor::kIsExternal) != 0) {
    return from_raw_data(type, shape, read_external(proto, raw_size(type, shape), storage));
  }
  for (const wire::Field& field : proto.fields(schema::tensor::kRawData)) {
    if (!field.bytes().empty()) {
      return from_raw_data(type, shape, storage.bytes.part(field.bytes()));
    }
  }
  return from_raw_data(type, shape, gather_typed_field(proto, type));
}

std::string describe_tensor(const std::string& name) {
  return name.empty() ? "a tensor" : "tensor " + quote(name);
}

}  // namespace

void append_element(ElementType type, std::int64_t value, std::string& raw) {
  using enum ElementType;
  const std::size_t width = std::min(size_of(type), sizeof(value));
  const std::int64_t bits = type == kBool && value != 0 ? 1 : value;
  if (width > 0 && width < sizeof(value)) {
    // The bits of floats and of packed integers are written both with and without a sign.
    const std::int64_t half = std::int64_t{1} << (8 * width - 1);
    const std::int64_t lowest = type == kUInt8 || type == kUInt16 || type == kUInt32 ? 0 : -half;
    const std::int64_t end = type == kInt8 || type == kInt16 || type == kInt32 ? half : 2 * half;
    if (bits < lowest || bits >= end) {
      fail(ErrorCode::kMalformedFile, "it holds {}, which does not fit {}", value, type);
    }
  }
  raw.append(reinterpret_cast<const char*>(&bits), width);
}

ElementType element_type_from(std::int64_t code) {
  refuse_float6(code);
  if (code < 0 || code >= kElementTypeCount) {
    fail(ErrorCode::kUnsupported, "the element type {} is unknown to this version of samebit",
         code);
  }
  return static_cast<ElementType>(code);
}

NamedTensor parse_tensor(const wire::Message& proto, TensorStorage& storage) {
  const std::string name = proto.text(schema::tensor::kName);
  return {name, within(describe_tensor(name), [&] { return parse_elements(proto, storage); })};
}

NamedTensor parse_initializer(const wire::Message& proto, TensorStorage& storage) {
  const std::string name = proto.text(schema::tensor::kName);
  const std::optional<Tensor> supplied = within(describe_tensor(name), [&] {
    return storage.supplies.find_initializer(
        name, element_type_from(proto.integer(schema::tensor::kElementType)),
        parse_dimensions(proto, schema::tensor::kDimensions));
  });
  return supplied ? NamedTensor{name, *supplied} : parse_tensor(proto, storage);
}

NamedTensor parse_sparse_tensor(const wire::Message& proto, TensorStorage& storage) {
  const NamedTensor values = parse_tensor(proto.message(schema::sparse_tensor::kValues), storage);
  return within(describe_tensor(values.name), [&] {
    const Shape shape = parse_dimensions(proto, schema::sparse_tensor::kDimensions);
    const Tensor indices =
        values.tensor.size() == 0
            ? Tensor()
            : parse_elements(proto.message(schema::sparse_tensor::kIndices), storage);
    return NamedTensor{values.name, densify(values.tensor, indices, shape)};
  });
}

}  // namespace samebit::formats
