// The types of tensor elements, and how they map to C++ types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebit/export.h"

namespace samebit {

/// The values are those of ONNX's TensorProto.DataType.
///
/// Types narrower than a byte take one byte per element, in its low bits, with the rest zero.
enum class ElementType : std::uint8_t {
  kUndefined = 0,
  kFloat32 = 1,
  kUInt8 = 2,
  kInt8 = 3,
  kUInt16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUInt32 = 12,
  kUInt64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBFloat16 = 16,
  kFloat8E4M3FN = 17,
  kFloat8E4M3FNUZ = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2FNUZ = 20,
  kUInt4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUInt2 = 25,
  kInt2 = 26,
};

/// One more than the highest ElementType.
inline constexpr int kElementTypeCount = 27;

/// The name that NumPy and ml_dtypes use, such as "float32".
SAMEBIT_API std::string_view name_of(ElementType type);

/// Bytes per element in memory. An element of a string tensor is a std::string.
SAMEBIT_API std::size_t size_of(ElementType type);

/// The element type that a C++ type stands for.
template <class T>
inline constexpr ElementType kElementTypeOf = ElementType::kUndefined;
template <>
inline constexpr ElementType kElementTypeOf<float> = ElementType::kFloat32;
template <>
inline constexpr ElementType kElementTypeOf<double> = ElementType::kFloat64;
template <>
inline constexpr ElementType kElementTypeOf<std::int8_t> = ElementType::kInt8;
template <>
inline constexpr ElementType kElementTypeOf<std::int16_t> = ElementType::kInt16;
template <>
inline constexpr ElementType kElementTypeOf<std::int32_t> = ElementType::kInt32;
template <>
inline constexpr ElementType kElementTypeOf<std::int64_t> = ElementType::kInt64;
template <>
inline constexpr ElementType kElementTypeOf<std::uint8_t> = ElementType::kUInt8;
template <>
inline constexpr ElementType kElementTypeOf<std::uint16_t> = ElementType::kUInt16;
template <>
inline constexpr ElementType kElementTypeOf<std::uint32_t> = ElementType::kUInt32;
template <>
inline constexpr ElementType kElementTypeOf<std::uint64_t> = ElementType::kUInt64;
template <>
inline constexpr ElementType kElementTypeOf<bool> = ElementType::kBool;
template <>
inline constexpr ElementType kElementTypeOf<std::string> = ElementType::kString;

}  // namespace samebit
