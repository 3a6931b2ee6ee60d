// The C ABI's descriptions of types and shapes, for values and for a model's inputs and outputs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ort_abi/table.h"
#include "samebit/model_info.h"

struct OrtTensorTypeAndShapeInfo {
  samebit::ElementType element = samebit::ElementType::kUndefined;
  bool has_shape = false;
  /// -1 where the size may vary.
  std::vector<std::int64_t> sizes;
  /// One for each size.
  std::vector<std::string> names;
};

struct OrtSequenceTypeInfo {
  samebit::Type type;
};
struct OrtMapTypeInfo {
  samebit::Type type;
};
struct OrtOptionalTypeInfo {
  samebit::Type type;
};

/// Callers cast it to the member for its kind.
struct OrtTypeInfo {
  samebit::Type::Kind kind;
  OrtTensorTypeAndShapeInfo tensor;
  OrtSequenceTypeInfo sequence;
  OrtMapTypeInfo map;
  OrtOptionalTypeInfo optional;
};

namespace samebit::ort {

ONNXType to_ort(Type::Kind kind);
ONNXTensorElementDataType to_ort(ElementType type);
/// Throws for a number that names no type.
ElementType element_type_from_ort(int code);

std::unique_ptr<OrtTypeInfo> describe(const Type& type,
                                      const std::optional<std::vector<Dimension>>& shape = {});
OrtTensorTypeAndShapeInfo describe_tensor(ElementType element, const Shape& shape);

}  // namespace samebit::ort
