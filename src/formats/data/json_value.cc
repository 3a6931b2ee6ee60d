#include "formats/data/json_value.h"

#include <cmath>
#include <vector>

#include "formats/elements.h"
#include "formats/source.h"

namespace samebit::formats {
namespace {

using Kind = Json::Kind;

std::string excerpt(const Json& json) {
  constexpr std::size_t kLongest = 40;
  const std::string text = to_string(json);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

/// Lists the scalars in row-major order, and checks that the lists have the given shape.
void flatten(const Json& json, const Shape& shape, std::size_t axis,
             std::vector<const Json*>& scalars) {
  const bool is_list = json.kind() == Kind::kArray;
  if (axis == shape.rank() && !is_list) {
    scalars.push_back(&json);
    return;
  }
  if (axis == shape.rank() || !is_list || std::ssize(json.items()) != shape[axis]) {
    fail(ErrorCode::kInvalidArgument, "the lists are ragged: they begin as shape {}, but hold {}",
         shape, excerpt(json));
  }
  for (const Json& item : json.items()) {
    flatten(item, shape, axis + 1, scalars);
  }
}

bool suits(const Json& scalar, ElementType type) {
  const std::string& text = scalar.text();
  switch (scalar.kind()) {
    case Kind::kBool:
      return type == ElementType::kBool;
    case Kind::kNumber:
      return type != ElementType::kString;
    case Kind::kString:
      return type == ElementType::kString ||
             (is_float(type) && (text == "nan" || text == "inf" || text == "-inf"));
    default:
      return false;
  }
}

Tensor tensor_from_json(const Json& json, ElementType type) {
  Shape shape;
  for (const Json* list = &json; list != nullptr && list->kind() == Kind::kArray;
       list = list->items().empty() ? nullptr : list->items().data()) {
    shape.push_back(std::ssize(list->items()));
  }
  std::vector<const Json*> scalars;
  flatten(json, shape, 0, scalars);
  const bool is_complex = type == ElementType::kComplex64 || type == ElementType::kComplex128;
  if (is_complex && (shape.rank() == 0 || shape.back() != 2)) {
    fail(ErrorCode::kInvalidArgument, "each {} element must be a list of two numbers", type);
  }
  const Tensor tensor(type, shape.slice(0, shape.rank() - (is_complex ? 1 : 0)));
  Tensor parts = split_complex(tensor);
  for (std::int64_t index = 0; index < parts.size(); ++index) {
    try {
      if (!suits(*scalars[index], parts.type())) {
        fail(ErrorCode::kInvalidArgument, "{} is not of type {}", excerpt(*scalars[index]), type);
      }
      parse_element(scalars[index]->text(), parts, index);
    } catch (const Error& error) {
      if (shape.rank() == 0) {
        throw;
      }
      fail(error.code(), "at {}, {}", coordinates_of(index, shape), error.what());
    }
  }
  return tensor;
}

Value map_from_json(const Json& json, const Type& type) {
  Tensor keys(type.element, {std::ssize(json.keys())});
  for (std::int64_t index = 0; index < keys.size(); ++index) {
    parse_element(json.keys()[index], keys, index);
  }
  const Value values = value_from_json(Json::array(json.items()), type.contents.at(0));
  if (!values.is_tensor() || values.tensor().rank() != 1) {
    fail(ErrorCode::kInvalidArgument, "each value of a map must be one number or string");
  }
  return Value(Value::Map{keys, values.tensor()});
}

Json nest(const Tensor& tensor, std::size_t axis, std::int64_t& next) {
  if (axis == tensor.rank()) {
    return element_to_json(tensor, next++);
  }
  Json list(Kind::kArray);
  for (std::int64_t index = 0; index < tensor.shape()[axis]; ++index) {
    list.push_back(nest(tensor, axis + 1, next));
  }
  return list;
}

}  // namespace

Value value_from_json(const Json& json, const Type& type) {
  if (type.is_tensor()) {
    return tensor_from_json(json, type.element);
  }
  if (type.kind == Type::Kind::kOptional) {
    return json.kind() == Kind::kNull ? Value() : value_from_json(json, type.contents.at(0));
  }
  if (type.kind == Type::Kind::kMap && json.kind() == Kind::kObject) {
    return map_from_json(json, type);
  }
  if (type.kind == Type::Kind::kSequence && json.kind() == Kind::kArray) {
    Value::Sequence items;
    for (const Json& item : json.items()) {
      items.push_back(value_from_json(item, type.contents.at(0)));
    }
    return Value(std::move(items));
  }
  fail(ErrorCode::kInvalidArgument, "{} is not of type {}", excerpt(json), type);
}

Json element_to_json(const Tensor& tensor, std::int64_t index) {
  const ElementType type = tensor.type();
  if (type == ElementType::kString ||
      (is_float(type) && !std::isfinite(number_at(tensor, index)))) {
    return text_at(tensor, index);
  }
  return Json(type == ElementType::kBool ? Kind::kBool : Kind::kNumber, text_at(tensor, index));
}

Json tensor_to_json(const Tensor& tensor) {
  std::int64_t next = 0;
  return nest(split_complex(tensor), 0, next);
}

}  // namespace samebit::formats
