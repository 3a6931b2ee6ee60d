#include "values.h"

#include <utf8/checked.h>

#include <cstdint>
#include <string>

#include "base/address.h"
#include "formats/data/json.h"
#include "formats/elements.h"
#include "formats/model/raw_data.h"

namespace samebit::js {
namespace {

Tensor tensor_from(const Json& json) {
  const auto type = json.at("type").get<ElementType>();
  const Shape shape(json.at("dims").get<std::vector<std::int64_t>>());
  const Json& data = json.at("data");
  if (type == ElementType::kString) {
    return formats::from_strings(shape, data.get<std::vector<std::string>>());
  }
  const auto* bytes = reinterpret_cast<const char*>(  // NOLINT(*-int-to-ptr)
      data.at("address").get<std::uintptr_t>());
  const auto size = data.at("size").get<std::size_t>();
  if (size != formats::raw_size(type, shape)) {
    fail(ErrorCode::kInvalidArgument, "{}{} takes {} bytes, but its data has {}", type, shape,
         formats::raw_size(type, shape), size);
  }
  return formats::from_raw_data(type, shape, {{bytes, size}});
}

}  // namespace

Value value_from(const Json& json) {
  if (json.is_null()) {
    return {};
  }
  if (json.is_array()) {
    Value::Sequence items;
    for (const Json& item : json) {
      items.push_back(value_from(item));
    }
    return Value(std::move(items));
  }
  if (!json.contains("keys")) {
    return tensor_from(json);
  }
  Value::Map map = {tensor_from(json.at("keys")), tensor_from(json.at("values"))};
  if (map.keys.rank() != 1 || map.keys.shape() != map.values.shape()) {
    fail(ErrorCode::kInvalidArgument,
         "a map's keys and values must be vectors of one length, not {} and {}", map.keys,
         map.values);
  }
  return Value(std::move(map));
}

std::vector<NamedValue> named_values_from(const Json& json) {
  std::vector<NamedValue> values;
  for (const Json& entry : json) {
    const auto name = entry.at(0).get<std::string>();
    values.push_back(
        {name, formats::within("input " + quote(name), [&] { return value_from(entry.at(1)); })});
  }
  return values;
}

Json Parcel::add(const Value& value) {
  if (value.is_tensor()) {
    return add_tensor(value.tensor());
  }
  if (value.is_map()) {
    return Json::object(
        {{"keys", add_tensor(value.map().keys)}, {"values", add_tensor(value.map().values)}});
  }
  if (value.is_none()) {
    return nullptr;
  }
  Json items = Json::array();
  for (const Value& item : value.sequence()) {
    items.push_back(add(item));
  }
  return items;
}

Json Parcel::add(const std::vector<NamedValue>& values) {
  Json entries = Json::array();
  for (const auto& [name, value] : values) {
    entries.push_back(Json::array({name, add(value)}));
  }
  return entries;
}

Json Parcel::add_tensor(const Tensor& tensor) {
  Json data;
  if (tensor.type() == ElementType::kString) {
    const std::span strings = tensor.elements<std::string>();
    for (const std::string& text : strings) {
      if (!utf8::is_valid(text)) {
        fail(ErrorCode::kUnsupported, "JavaScript cannot hold the string {}, which is not UTF-8",
             quote(text));
      }
    }
    data = Json::array_t(strings.begin(), strings.end());
  } else {
    const Tensor& raw = held_.emplace_back(
        formats::bit_width(tensor.type()) < 8 ? formats::pack_narrow_elements(tensor) : tensor);
    data = Json::object({{"address", address_of(raw.data())}, {"size", raw.byte_size()}});
  }
  return Json::object({{"type", tensor.type()},
                       {"dims", Json::array_t(tensor.shape().begin(), tensor.shape().end())},
                       {"data", std::move(data)}});
}

}  // namespace samebit::js
