#include "formats/data/json_value.h"

#include <vector>

#include "base/parse.h"
#include "formats/data/json.h"
#include "formats/elements.h"

namespace samebit::formats {
namespace {

std::string excerpt(const Json& json) {
  constexpr std::size_t kLongest = 40;
  if (json.is_structured()) {
    return json.is_array() ? message("a list of {}", json.size()) : "an object";
  }
  const std::string text = json.is_string() ? to_line(json) : text_of(json);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

/// Lists the scalars in row-major order, and checks that the lists have the given shape.
void flatten(const Json& json, const Shape& shape, std::size_t axis,
             std::vector<const Json*>& scalars) {
  const bool is_list = json.is_array();
  if (axis == shape.rank() && !is_list) {
    scalars.push_back(&json);
    return;
  }
  if (axis == shape.rank() || !is_list || static_cast<std::int64_t>(json.size()) != shape[axis]) {
    fail(ErrorCode::kInvalidArgument, "the lists are ragged: they begin as shape {}, but hold {}",
         shape, excerpt(json));
  }
  for (const Json& item : json) {
    flatten(item, shape, axis + 1, scalars);
  }
}

bool suits(const Json& scalar, ElementType type) {
  if (scalar.is_string()) {
    const std::string text = text_of(scalar);
    return type == ElementType::kString ||
           (is_float(type) && (text == "nan" || text == "inf" || text == "-inf"));
  }
  return scalar.is_boolean()
             ? type == ElementType::kBool
             : (scalar.is_number() || scalar.is_binary()) && type != ElementType::kString;
}

Tensor tensor_from_json(const Json& json, ElementType type) {
  Shape shape;
  for (const Json* list = &json; list != nullptr && list->is_array();
       list = list->empty() ? nullptr : &list->front()) {
    shape.push_back(static_cast<std::int64_t>(list->size()));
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
      parse_element(text_of(*scalars[index]), parts, index);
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
  Tensor keys(type.element, {static_cast<std::int64_t>(json.size())});
  Json items = Json::array();
  for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) {
    parse_element(key, keys, static_cast<std::int64_t>(items.size()));
    items.push_back(item);
  }
  const Value values = value_from_json(items, type.contents.at(0));
  if (!values.is_tensor() || values.tensor().rank() != 1) {
    fail(ErrorCode::kInvalidArgument, "each value of a map must be one number or string");
  }
  return Value(Value::Map{keys, values.tensor()});
}

Json nest(const Tensor& tensor, std::size_t axis, std::int64_t& next) {
  if (axis == tensor.rank()) {
    return element_to_json(tensor, next++);
  }
  Json list = Json::array();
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
    return json.is_null() ? Value() : value_from_json(json, type.contents.at(0));
  }
  if (type.kind == Type::Kind::kMap && json.is_object()) {
    return map_from_json(json, type);
  }
  if (type.kind == Type::Kind::kSequence && json.is_array()) {
    Value::Sequence items;
    for (const Json& item : json) {
      items.push_back(value_from_json(item, type.contents.at(0)));
    }
    return Value(std::move(items));
  }
  fail(ErrorCode::kInvalidArgument, "{} is not of type {}", excerpt(json), type);
}

Json element_to_json(const Tensor& tensor, std::int64_t index) {
  const ElementType type = tensor.type();
  if (is_float(type)) {
    // By way of its own shortest digits, or a float32's 0.1 would be 0.10000000149011612.
    return parse_number<double>(text_at(tensor, index)).value();
  }
  return type == ElementType::kString ? Json(text_at(tensor, index))
                                      : parse_json(text_at(tensor, index));
}

Json tensor_to_json(const Tensor& tensor) {
  std::int64_t next = 0;
  return nest(split_complex(tensor), 0, next);
}

}  // namespace samebit::formats
