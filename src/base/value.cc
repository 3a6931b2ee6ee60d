#include "samebit/value.h"

#include <algorithm>
#include <iterator>

#include "base/format.h"
#include "base/memory.h"
#include "samebit/model_info.h"

namespace samebit {
namespace {

template <class Wanted, class Content>
auto& expect(Content& content, const Value& value, std::string_view wanted) {
  auto* held = std::get_if<Wanted>(&content);
  if (held == nullptr) {
    fail(ErrorCode::kInvalidArgument, "expected {}, but got {}", wanted, value);
  }
  return *held;
}

}  // namespace

const Tensor& Value::tensor() const {
  return expect<Tensor>(content_, *this, "a tensor");
}

Tensor& Value::tensor() {
  return expect<Tensor>(content_, *this, "a tensor");
}

const Value::Sequence& Value::sequence() const {
  return expect<Sequence>(content_, *this, "a sequence");
}

Value::Sequence& Value::sequence() {
  return expect<Sequence>(content_, *this, "a sequence");
}

const Value::Map& Value::map() const {
  return expect<Map>(content_, *this, "a map");
}

Value::Map& Value::map() {
  return expect<Map>(content_, *this, "a map");
}

Value copy_of(const Value& value) {
  if (value.is_map()) {
    return Value(Value::Map{value.map().keys.clone(), value.map().values.clone()});
  }
  if (value.is_sequence()) {
    Value::Sequence items;
    std::ranges::transform(value.sequence(), std::back_inserter(items), copy_of);
    return Value(std::move(items));
  }
  return value.is_tensor() ? value.tensor().clone() : value;
}

std::string to_string(const Type& type) {
  const std::string content = type.contents.empty() ? "?" : to_string(type.contents.front());
  switch (type.kind) {
    case Type::Kind::kTensor:
      return std::string(name_of(type.element));
    case Type::Kind::kSequence:
      return message("sequence<{}>", content);
    case Type::Kind::kMap:
      return message("map<{}, {}>", type.element, content);
    case Type::Kind::kOptional:
      return message("optional<{}>", content);
    case Type::Kind::kUnknown:
      break;
  }
  return "?";
}

std::string to_string(const Value& value) {
  if (value.is_tensor()) {
    return to_string(value.tensor());
  }
  if (value.is_sequence()) {
    return message("a sequence of {}", value.sequence().size());
  }
  return value.is_map() ? message("a map of {}", value.map().keys.size()) : "nothing";
}

std::string to_string(const ValueInfo& info) {
  if (!info.shape || !info.type.is_tensor()) {
    return to_string(info.type);
  }
  std::vector<std::string> dimensions;
  for (const Dimension& dimension : *info.shape) {
    if (dimension.size) {
      dimensions.push_back(std::to_string(*dimension.size));
    } else {
      dimensions.push_back(dimension.name.empty() ? "?" : escaped(dimension.name));
    }
  }
  return message("{}[{}]", info.type, join(dimensions));
}

}  // namespace samebit
