#include "ort_abi/type_info.h"

#include <algorithm>
#include <array>
#include <limits>

namespace samebit::ort {
namespace {

using TensorInfo = OrtTensorTypeAndShapeInfo;

/// The C ABI numbers element types as ONNX does, except for these last, which it has in this order.
constexpr int kFirstRenumbered = 24;
constexpr std::array kRenumbered = {ElementType::kUInt2, ElementType::kInt2,
                                    ElementType::kFloat8E8M0};
static_assert(kFirstRenumbered + kRenumbered.size() == kElementTypeCount);

void set_sizes(TensorInfo& info, const std::int64_t* sizes, std::size_t count) {
  const std::span given = array_of(sizes, count, "dim_values");
  if (std::ranges::any_of(given, [](std::int64_t size) { return size < -1; })) {
    fail(ErrorCode::kInvalidArgument, "{} has a size below -1", Shape(given));
  }
  info.has_shape = true;
  info.sizes.assign(given.begin(), given.end());
  info.names.resize(count);
}

void set_names(TensorInfo& info, const char** names, std::size_t count) {
  info.names = texts_of(names, count, "dim_params");
  info.has_shape = true;
  info.sizes.resize(std::max(count, info.sizes.size()), -1);
  info.names.resize(info.sizes.size());
}

// These two fill as much as the buffer has room for.

void get_sizes(const TensorInfo& info, std::int64_t* sizes, std::size_t room) {
  const std::span buffer = array_of(sizes, std::min(room, info.sizes.size()), "dim_values");
  std::copy_n(info.sizes.begin(), buffer.size(), buffer.begin());
}

void get_names(const TensorInfo& info, const char** names, std::size_t room) {
  const std::span buffer = array_of(names, std::min(room, info.names.size()), "dim_params");
  for (std::size_t axis = 0; axis < buffer.size(); ++axis) {
    buffer[axis] = info.names[axis].c_str();
  }
}

/// Callers read the largest size_t as -1, for a count that may vary.
std::size_t count_elements(const TensorInfo& info) {
  if (std::ranges::count(info.sizes, -1) != 0) {
    return std::numeric_limits<std::size_t>::max();
  }
  return static_cast<std::size_t>(Shape(info.sizes).element_count());
}

void install_tensor_info(OrtApi& api) {
  define<&OrtApi::CreateTensorTypeAndShapeInfo>(api, [] { return std::make_unique<TensorInfo>(); });
  define<&OrtApi::ReleaseTensorTypeAndShapeInfo>(api, destroy<TensorInfo>);
  define<&OrtApi::SetTensorElementType>(
      api, [](TensorInfo& info, int code) { info.element = element_type_from_ort(code); });
  define<&OrtApi::GetTensorElementType>(
      api, [](const TensorInfo& info) { return to_ort(info.element); });
  define<&OrtApi::TensorTypeAndShape_HasShape>(
      api, [](const TensorInfo& info) { return info.has_shape; });
  define<&OrtApi::GetDimensionsCount>(api,
                                      [](const TensorInfo& info) { return info.sizes.size(); });
  define<&OrtApi::SetDimensions>(api, set_sizes);
  define<&OrtApi::GetDimensions>(api, get_sizes);
  define<&OrtApi::SetSymbolicDimensions>(api, set_names);
  define<&OrtApi::GetSymbolicDimensions>(api, get_names);
  define<&OrtApi::GetTensorShapeElementCount>(api, count_elements);
}

/// Null for a type of another kind.
template <Type::Kind kKind, auto kMember>
auto cast(const OrtTypeInfo& info) {
  return info.kind == kKind ? &(info.*kMember) : nullptr;
}

template <class Info>
std::unique_ptr<OrtTypeInfo> describe_content(const Info& info) {
  return describe(info.type.contents.at(0));
}

}  // namespace

ONNXType to_ort(Type::Kind kind) {
  switch (kind) {
    case Type::Kind::kTensor:
      return ONNX_TYPE_TENSOR;
    case Type::Kind::kSequence:
      return ONNX_TYPE_SEQUENCE;
    case Type::Kind::kMap:
      return ONNX_TYPE_MAP;
    case Type::Kind::kOptional:
      return ONNX_TYPE_OPTIONAL;
    case Type::Kind::kUnknown:
      break;
  }
  return ONNX_TYPE_UNKNOWN;
}

ONNXTensorElementDataType to_ort(ElementType type) {
  const auto place = std::ranges::find(kRenumbered, type);
  return static_cast<ONNXTensorElementDataType>(
      place == kRenumbered.end() ? static_cast<int>(type)
                                 : kFirstRenumbered + place - kRenumbered.begin());
}

ElementType element_type_from_ort(int code) {
  if (code <= 0 || code >= kElementTypeCount) {
    fail(ErrorCode::kInvalidArgument, "{} is not an element type", code);
  }
  return code < kFirstRenumbered ? static_cast<ElementType>(code)
                                 : kRenumbered.at(code - kFirstRenumbered);
}

std::unique_ptr<OrtTypeInfo> describe(const Type& type,
                                      const std::optional<std::vector<Dimension>>& shape) {
  auto info = std::make_unique<OrtTypeInfo>(
      OrtTypeInfo{type.kind, {type.element, shape.has_value()}, {type}, {type}, {type}});
  for (const Dimension& dimension : shape.value_or(std::vector<Dimension>())) {
    info->tensor.sizes.push_back(dimension.size.value_or(-1));
    info->tensor.names.push_back(dimension.name);
  }
  return info;
}

OrtTensorTypeAndShapeInfo describe_tensor(ElementType element, const Shape& shape) {
  return {element, true, {shape.begin(), shape.end()}, std::vector<std::string>(shape.rank())};
}

void install_type_info(OrtApi& api) {
  using Kind = Type::Kind;
  install_tensor_info(api);
  define<&OrtApi::ReleaseTypeInfo>(api, destroy<OrtTypeInfo>);
  define<&OrtApi::GetOnnxTypeFromTypeInfo>(
      api, [](const OrtTypeInfo& info) { return to_ort(info.kind); });
  define<&OrtApi::GetDenotationFromTypeInfo>(
      api, [](const OrtTypeInfo&, const char*& denotation, std::size_t& length) {
        denotation = "";
        length = 0;
      });
  define<&OrtApi::CastTypeInfoToTensorInfo>(api, cast<Kind::kTensor, &OrtTypeInfo::tensor>);
  define<&OrtApi::CastTypeInfoToSequenceTypeInfo>(api,
                                                  cast<Kind::kSequence, &OrtTypeInfo::sequence>);
  define<&OrtApi::CastTypeInfoToMapTypeInfo>(api, cast<Kind::kMap, &OrtTypeInfo::map>);
  define<&OrtApi::CastTypeInfoToOptionalTypeInfo>(api,
                                                  cast<Kind::kOptional, &OrtTypeInfo::optional>);
  define<&OrtApi::GetSequenceElementType>(api, describe_content<OrtSequenceTypeInfo>);
  define<&OrtApi::GetMapValueType>(api, describe_content<OrtMapTypeInfo>);
  define<&OrtApi::GetOptionalContainedTypeInfo>(api, describe_content<OrtOptionalTypeInfo>);
  define<&OrtApi::GetMapKeyType>(
      api, [](const OrtMapTypeInfo& info) { return to_ort(info.type.element); });
  // Callers get these two only as members of an OrtTypeInfo, so there is nothing to release.
  define<&OrtApi::ReleaseSequenceTypeInfo>(api, [] {});
  define<&OrtApi::ReleaseMapTypeInfo>(api, [] {});
}

}  // namespace samebit::ort
