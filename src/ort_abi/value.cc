#include "ort_abi/value.h"

#include <algorithm>
#include <cstring>

#include "formats/elements.h"
#include "formats/model/raw_data.h"
#include "ort_abi/allocator.h"
#include "ort_abi/type_info.h"

namespace samebit::ort {
namespace {

Type type_of(const Value& value, const Type& declared) {
  if (declared.kind == Type::Kind::kOptional) {
    return type_of(value, declared.contents.at(0));
  }
  if (value.is_tensor()) {
    return Type::tensor(value.tensor().type());
  }
  if (value.is_map()) {
    return {Type::Kind::kMap, value.map().keys.type(), {Type::tensor(value.map().values.type())}};
  }
  if (!value.is_sequence()) {
    return {};
  }
  if (declared.kind == Type::Kind::kSequence) {
    return declared;
  }
  const Type item = value.sequence().empty() ? Type() : type_of(value.sequence().front(), {});
  return {Type::Kind::kSequence, ElementType::kUndefined, {item}};
}

/// A tensor that has yet to get its elements, and the type and shape under which to store them.
struct Blank {
  Blank(const std::int64_t* sizes, std::size_t rank, int code)
      : element(element_type_from_ort(code)), shape(array_of(sizes, rank, "shape")) {
    if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
      fail(ErrorCode::kInvalidArgument, "the shape {} has a negative size", shape);
    }
    if (is_packed(element)) {
      stored_element = ElementType::kUInt8;
      stored_shape = {static_cast<std::int64_t>(formats::raw_size(element, shape))};
    }
  }

  std::unique_ptr<OrtValue> with(Tensor stored,
                                 OrtAllocatorType allocator_type = OrtDeviceAllocator) const {
    return std::make_unique<OrtValue>(Type::tensor(element), shape, std::move(stored),
                                      allocator_type);
  }

  ElementType element;
  Shape shape;
  ElementType stored_element = element;
  Shape stored_shape = shape;
};

Tensor borrow(const Blank& blank, void* data, std::size_t size,
              std::shared_ptr<const void> owner = nullptr) {
  if (blank.element == ElementType::kString) {
    fail(ErrorCode::kInvalidArgument, "a tensor of strings needs CreateTensorAsOrtValue");
  }
  Tensor stored = Tensor::borrow(blank.stored_element, blank.stored_shape, data, std::move(owner));
  if (stored.size() > 0) {
    required(static_cast<char*>(data), "p_data");
  }
  if (size < stored.byte_size()) {
    fail(ErrorCode::kInvalidArgument, "{}{} takes {} bytes, but the buffer has {}", blank.element,
         blank.shape, stored.byte_size(), size);
  }
  return stored;
}

std::unique_ptr<OrtValue> create_view(const OrtMemoryInfo& memory, void* data, std::size_t size,
                                      const std::int64_t* sizes, std::size_t rank, int code) {
  expect_host_memory(memory);
  const Blank blank(sizes, rank, code);
  return blank.with(borrow(blank, data, size), memory.allocator_type);
}

std::unique_ptr<OrtValue> create_owner(OrtAllocator& allocator, void* data, std::size_t size,
                                       const std::int64_t* sizes, std::size_t rank, int code) {
  // Held without its block at first: after an error, the block is still the caller's.
  const auto owner = std::make_shared<Block<void>>(nullptr, Freer{&allocator});
  const Blank blank(sizes, rank, code);
  std::unique_ptr<OrtValue> value = blank.with(borrow(blank, data, size, owner));
  owner->reset(data);
  return value;
}

void* numbers_of(const OrtValue& value) {
  if (value.type == Type::tensor(ElementType::kString)) {
    fail(ErrorCode::kInvalidArgument, "strings have no fixed size; see GetStringTensorContent");
  }
  return stored_tensor(value).data();
}

void* element_at(const OrtValue& value, const std::int64_t* place, std::size_t rank) {
  auto* start = static_cast<std::byte*>(numbers_of(value));
  const Shape coordinates(array_of(place, rank, "location_values"));
  const auto lies_within = [](std::int64_t index, std::int64_t size) {
    return index >= 0 && index < size;
  };
  if (!std::ranges::equal(coordinates, value.shape, lies_within)) {
    fail(ErrorCode::kInvalidArgument, "{} is no place in the shape {}", coordinates, value.shape);
  }
  if (is_packed(value.type.element)) {
    fail(ErrorCode::kInvalidArgument, "an element of {} has no address", value.type.element);
  }
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    index = index * value.shape[axis] + coordinates[axis];
  }
  return start + index * size_of(value.type.element);
}

std::unique_ptr<OrtTensorTypeAndShapeInfo> tensor_info(const OrtValue& value) {
  stored_tensor(value);
  return std::make_unique<OrtTensorTypeAndShapeInfo>(
      describe_tensor(value.type.element, value.shape));
}

void view_type_and_shape(const OrtValue& value, ONNXTensorElementDataType& element,
                         const std::int64_t*& sizes, std::size_t& rank) {
  stored_tensor(value);
  element = to_ort(value.type.element);
  rank = value.shape.rank();
  sizes = rank == 0 ? nullptr : value.shape.begin();
}

std::unique_ptr<OrtTypeInfo> type_info(const OrtValue& value) {
  std::unique_ptr<OrtTypeInfo> info = describe(value.type);
  if (value.type.is_tensor()) {
    info->tensor = describe_tensor(value.type.element, value.shape);
  }
  return info;
}

std::string describe_value(const OrtValue& value) {
  return value.type.is_tensor() ? message("{}{}", value.type.element, value.shape)
                                : to_string(value.stored);
}

}  // namespace

std::unique_ptr<OrtValue> make_zeros(const std::int64_t* sizes, std::size_t rank, int code) {
  const Blank blank(sizes, rank, code);
  Tensor stored(blank.stored_element, blank.stored_shape);
  if (blank.element != ElementType::kString && stored.size() > 0) {
    std::memset(stored.data(), 0, stored.byte_size());
  }
  return blank.with(std::move(stored));
}

bool is_packed(ElementType type) {
  return type != ElementType::kString && formats::bit_width(type) < 8;
}

OrtValue wrap(Value value, const Type& declared) {
  OrtValue result = {type_of(value, declared)};
  if (value.is_tensor()) {
    result.shape = value.tensor().shape();
    if (is_packed(result.type.element)) {
      value = formats::pack_narrow_elements(value.tensor());
    }
  }
  result.stored = std::move(value);
  return result;
}

Value unwrap(const OrtValue& value) {
  const ElementType element = value.type.element;
  if (!value.type.is_tensor() || !(is_packed(element) || element == ElementType::kBool)) {
    return value.stored;
  }
  const Tensor& stored = value.stored.tensor();
  const std::string_view bytes(static_cast<const char*>(stored.data()), stored.byte_size());
  return formats::from_raw_data(element, value.shape, {bytes});
}

Tensor stored_tensor(const OrtValue& value) {
  if (!value.type.is_tensor()) {
    fail(ErrorCode::kInvalidArgument, "expected a tensor, but got {}", value.stored);
  }
  return value.stored.tensor();
}

void expect_room(const OrtValue& place, const OrtValue& result, const std::string& name) {
  if (place.type.is_tensor() && (place.type != result.type || place.shape != result.shape)) {
    fail(ErrorCode::kInvalidArgument, "output {} is {}, and cannot be written into {}", quote(name),
         describe_value(result), describe_value(place));
  }
}

void write_into(OrtValue& place, OrtValue result) {
  if (!place.type.is_tensor()) {
    place = std::move(result);
    return;
  }
  Tensor& source = result.stored.tensor();
  Tensor& target = place.stored.tensor();
  if (source.type() == ElementType::kString) {
    std::ranges::move(source.elements<std::string>(), target.elements<std::string>().begin());
  } else if (source.size() > 0 && source.data() != target.data()) {
    std::memcpy(target.data(), source.data(), source.byte_size());
  }
}

void install_value(OrtApi& api) {
  // The memory is samebit's own, so that the value does not depend on the allocator's life.
  define<&OrtApi::CreateTensorAsOrtValue>(
      api, [](const OrtAllocator&, const std::int64_t* sizes, std::size_t rank, int code) {
        return make_zeros(sizes, rank, code);
      });
  define<&OrtApi::CreateTensorWithDataAsOrtValue>(api, create_view);
  define<&OrtApi::CreateTensorWithDataAndDeleterAsOrtValue>(api, create_owner);
  define<&OrtApi::ReleaseValue>(api, destroy<OrtValue>);
  // C++ programs read the elements of a string tensor this way too, as std::string.
  const auto elements_of = [](const OrtValue& value) { return stored_tensor(value).data(); };
  define<&OrtApi::GetTensorMutableData>(api, elements_of);
  define<&OrtApi::GetTensorData>(api, elements_of);
  define<&OrtApi::TensorAt>(api, element_at);
  define<&OrtApi::GetTensorTypeAndShape>(api, tensor_info);
  define<&OrtApi::GetTensorElementTypeAndShapeDataReference>(api, view_type_and_shape);
  define<&OrtApi::GetTypeInfo>(api, type_info);
  define<&OrtApi::GetValueType>(api, [](const OrtValue& value) { return to_ort(value.type.kind); });
  define<&OrtApi::IsTensor>(api, [](const OrtValue& value) { return value.type.is_tensor(); });
  define<&OrtApi::IsSparseTensor>(api, [](const OrtValue&) { return false; });
  define<&OrtApi::HasValue>(api, [](const OrtValue& value) { return !value.stored.is_none(); });
  define<&OrtApi::GetTensorMemoryInfo>(
      api, [](const OrtValue& value) { return &cpu_memory(value.allocator_type); });
  define<&OrtApi::GetTensorSizeInBytes>(api, [](const OrtValue& value) {
    numbers_of(value);
    return value.stored.tensor().byte_size();
  });
}

}  // namespace samebit::ort
