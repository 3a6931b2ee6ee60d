// Sequences and maps. What goes into one or comes out of one is copied, so that no value's life
// depends on another's.
#include <algorithm>
#include <numeric>

#include "base/elements.h"
#include "base/memory.h"
#include "base/strides.h"
#include "ort_abi/value.h"

namespace samebit::ort {
namespace {

/// A map counts as its keys and its values.
constexpr std::size_t kMapParts = 2;

template <class Key>
void sort_by(std::span<const Key> keys, std::vector<std::int64_t>& order) {
  std::ranges::stable_sort(order, {},
                           [&](std::int64_t index) -> const Key& { return keys[index]; });
}

/// The keys or the values in the order of the keys, which is ONNX Runtime's.
Tensor in_key_order(const Tensor& keys, const Tensor& part) {
  std::vector<std::int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  if (keys.type() == ElementType::kString) {
    sort_by(keys.elements<std::string>(), order);
  } else if (keys.type() == ElementType::kInt64) {
    sort_by(keys.elements<std::int64_t>(), order);
  }
  const ElementType type = part.type();
  Tensor sorted(type, part.shape());
  for (std::int64_t index = 0; index < keys.size(); ++index) {
    copy_elements(type, advance(part.data(), type, order[index]), 1,
                  advance(sorted.data(), type, index));
  }
  return sorted;
}

std::size_t count_items(const OrtValue& value) {
  if (!value.stored.is_map() && !value.stored.is_sequence()) {
    fail(ErrorCode::kInvalidArgument, "expected a sequence or a map, but got {}", value.stored);
  }
  return value.stored.is_map() ? kMapParts : value.stored.sequence().size();
}

std::unique_ptr<OrtValue> item_at(const OrtValue& value, int index) {
  if (index < 0 || std::cmp_greater_equal(index, count_items(value))) {
    fail(ErrorCode::kInvalidArgument, "there is no item {} among {}", index, count_items(value));
  }
  if (value.stored.is_sequence()) {
    return std::make_unique<OrtValue>(
        wrap(copy_of(value.stored.sequence()[index]), value.type.contents.at(0)));
  }
  const auto& [keys, values] = value.stored.map();
  return std::make_unique<OrtValue>(wrap(in_key_order(keys, index == 0 ? keys : values)));
}

Value make_map(const Value::Sequence& parts) {
  if (parts.size() != kMapParts || !parts[0].is_tensor() || !parts[1].is_tensor()) {
    fail(ErrorCode::kInvalidArgument, "a map is made of two tensors, its keys and its values");
  }
  const Tensor& keys = parts[0].tensor();
  const Tensor& values = parts[1].tensor();
  if (keys.type() != ElementType::kInt64 && keys.type() != ElementType::kString) {
    fail(ErrorCode::kInvalidArgument, "a map's keys are int64 or strings, not {}", keys.type());
  }
  if (keys.size() != values.size()) {
    fail(ErrorCode::kInvalidArgument, "there are {} keys but {} values", keys.size(),
         values.size());
  }
  return Value(Value::Map{keys.reshaped({keys.size()}), values.reshaped({values.size()})});
}

void check_sequence(std::span<const OrtValue* const> items) {
  if (items.empty()) {
    fail(ErrorCode::kInvalidArgument, "a sequence needs an item, which gives it its type");
  }
  for (const OrtValue* item : items) {
    if (!item->stored.is_tensor() && !item->stored.is_map()) {
      fail(ErrorCode::kInvalidArgument, "a sequence holds tensors or maps, not {}", item->stored);
    }
    if (item->type != items.front()->type) {
      fail(ErrorCode::kInvalidArgument, "a sequence cannot hold both {} and {}",
           items.front()->type, item->type);
    }
  }
}

std::unique_ptr<OrtValue> create_container(const OrtValue* const* given, std::size_t count,
                                           int kind) {
  const std::span items = array_of(given, count, "in");
  Value::Sequence copies;
  for (const OrtValue* item : items) {
    copies.push_back(copy_of(unwrap(required(item, "one of the values"))));
  }
  if (kind == ONNX_TYPE_MAP) {
    return std::make_unique<OrtValue>(wrap(make_map(copies)));
  }
  if (kind != ONNX_TYPE_SEQUENCE) {
    fail(ErrorCode::kInvalidArgument, "the type {} is neither a sequence nor a map", kind);
  }
  check_sequence(items);
  return std::make_unique<OrtValue>(wrap(Value(std::move(copies))));
}

}  // namespace

void install_containers(OrtApi& api) {
  define<&OrtApi::CreateValue>(api, create_container);
  define<&OrtApi::GetValueCount>(api, count_items);
  define<&OrtApi::GetValue>(api, item_at);
}

}  // namespace samebit::ort
