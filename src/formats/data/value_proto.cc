#include "formats/data/value_proto.h"

#include <vector>

#include "base/elements.h"
#include "base/memory.h"
#include "base/strides.h"
#include "formats/model/schema.h"
#include "formats/model/tensor_proto.h"

namespace samebit::formats {
namespace {

using wire::Field;
using wire::Message;

bool expects_tensor(const Type& type) {
  return type.is_tensor() || type.kind == Type::Kind::kUnknown;
}

/// Whether the message has a field that only a TensorProto can have.
bool is_surely_tensor(const Message& proto) {
  for (const Field& field : proto) {
    const bool is_dimension = field.number() == schema::tensor::kDimensions &&
                              field.encoding() == wire::Encoding::kVarint;
    if (is_dimension || field.number() > schema::container::kOptional) {
      return true;
    }
  }
  return false;
}

Value::Sequence parse_items(const Message& proto, TensorStorage& storage);

Tensor parse_keys(const Message& proto) {
  const ElementType type = element_type_from(proto.integer(schema::map::kKeyType));
  std::vector<std::string> strings;
  std::string raw;
  for (const Field& field : proto) {
    if (field.number() == schema::map::kStringKeys) {
      strings.push_back(field.text());
    } else if (field.number() == schema::map::kKeys) {
      field.for_each_number(wire::Encoding::kVarint, [&](std::uint64_t key) {
        append_element(type, static_cast<std::int64_t>(key), raw);
      });
    }
  }
  if (type == ElementType::kString) {
    return Tensor::of({std::ssize(strings)}, strings);
  }
  if (type == ElementType::kUndefined) {
    fail(ErrorCode::kMalformedFile, "a map has no key type");
  }
  return tensor_over(type, {static_cast<std::int64_t>(raw.size() / size_of(type))}, share(raw));
}

Value parse_map(const Message& proto, TensorStorage& storage) {
  const Tensor keys = aligned(parse_keys(proto));
  const Value::Sequence items = parse_items(proto.message(schema::map::kValues), storage);
  if (std::ssize(items) != keys.size()) {
    fail(ErrorCode::kMalformedFile, "a map has {} keys but {} values", keys.size(), items.size());
  }
  const ElementType type = items.empty() ? ElementType::kFloat32 : items.front().tensor().type();
  Tensor values(type, keys.shape());
  for (std::int64_t index = 0; index < keys.size(); ++index) {
    const Tensor& item = items[index].tensor();
    if (item.type() != type || item.size() != 1) {
      fail(ErrorCode::kUnsupported, "a map's values must each be one {}, but one is {}", type,
           item);
    }
    copy_elements(type, item.data(), 1, advance(values.data(), type, index));
  }
  return Value(Value::Map{keys, values});
}

Value parse_optional(const Message& proto, TensorStorage& storage) {
  const Value::Sequence items = parse_items(proto, storage);
  return items.empty() ? Value() : items.back();
}

Value::Sequence parse_items(const Message& proto, TensorStorage& storage) {
  Value::Sequence items;
  for (const Field& field : proto) {
    switch (field.number()) {
      case schema::container::kTensor:
        items.emplace_back(aligned(parse_tensor(field.message(), storage).tensor));
        break;
      case schema::container::kSparseTensor:
        items.emplace_back(parse_sparse_tensor(field.message(), storage).tensor);
        break;
      case schema::container::kSequence:
        items.emplace_back(parse_items(field.message(), storage));
        break;
      case schema::container::kMap:
        items.push_back(parse_map(field.message(), storage));
        break;
      case schema::container::kOptional:
        items.push_back(parse_optional(field.message(), storage));
        break;
      default:
        break;
    }
  }
  return items;
}

Value parse_typed(const Message& proto, const Type& type, TensorStorage& storage) {
  const bool is_optional = type.kind == Type::Kind::kOptional;
  if (expects_tensor(type) || (is_optional && is_surely_tensor(proto))) {
    return aligned(parse_tensor(proto, storage).tensor);
  }
  if (is_surely_tensor(proto)) {
    fail(ErrorCode::kInvalidArgument, "it holds a tensor, but the model declares {}", type);
  }
  if (is_optional) {
    return parse_optional(proto, storage);
  }
  return type.kind == Type::Kind::kMap ? parse_map(proto, storage)
                                       : Value(parse_items(proto, storage));
}

/// Calls `read`, and blames a failure on the kind of file where that is the likelier cause.
template <class Read>
auto unless_stray(std::string_view bytes, const Read& read) {
  try {
    return read();
  } catch (const Error&) {
    if (const std::optional<std::string> kind = identify_stray_file(bytes)) {
      fail(ErrorCode::kMalformedFile, "it is {}", *kind);
    }
    throw;
  }
}

}  // namespace

Value parse_value(const SharedBytes& bytes, const Type& type, const std::filesystem::path& folder) {
  TensorStorage storage = {bytes, ExternalData(folder)};
  return unless_stray(bytes.view, [&] { return parse_typed(Message(bytes.view), type, storage); });
}

std::string parse_value_name(std::string_view bytes, const Type& type) {
  return unless_stray(bytes, [&] {
    const Message proto(bytes);
    return expects_tensor(type) || is_surely_tensor(proto) ? proto.text(schema::tensor::kName)
                                                           : proto.text(schema::container::kName);
  });
}

}  // namespace samebit::formats
