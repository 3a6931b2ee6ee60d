// Sets of element types: for saying at load time which types an operator takes, and for calling
// a template with the C++ type of a tensor at run time.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "base/format.h"
#include "samebit/element_type.h"

namespace samebit {

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<ElementType> types) {
    for (const ElementType type : types) {
      bits_ |= bit(type);
    }
  }

  static constexpr TypeSet all() { return TypeSet((std::uint64_t{1} << kElementTypeCount) - 2); }

  constexpr bool contains(ElementType type) const { return (bits_ & bit(type)) != 0; }
  constexpr TypeSet operator|(TypeSet other) const { return TypeSet(bits_ | other.bits_); }
  constexpr TypeSet operator-(TypeSet other) const { return TypeSet(bits_ & ~other.bits_); }

 private:
  constexpr explicit TypeSet(std::uint64_t bits) : bits_(bits) {}
  static constexpr std::uint64_t bit(ElementType type) {
    return std::uint64_t{1} << static_cast<unsigned>(type);
  }

  std::uint64_t bits_ = 0;
};

/// Such as "float32, float64 or int8".
std::string to_string(TypeSet types);

/// Lowering widens these to float32, so a definition meets them only if it has `takes_halves`.
inline constexpr TypeSet kHalfTypes = {ElementType::kFloat16, ElementType::kBFloat16};
inline constexpr TypeSet kFloatTypes =
    kHalfTypes | TypeSet{ElementType::kFloat32, ElementType::kFloat64};
inline constexpr TypeSet kSignedTypes = {ElementType::kInt8, ElementType::kInt16,
                                         ElementType::kInt32, ElementType::kInt64};
inline constexpr TypeSet kUnsignedTypes = {ElementType::kUInt8, ElementType::kUInt16,
                                           ElementType::kUInt32, ElementType::kUInt64};
inline constexpr TypeSet kIntegerTypes = kSignedTypes | kUnsignedTypes;
inline constexpr TypeSet kNumberTypes = kFloatTypes | kIntegerTypes;
inline constexpr TypeSet kComplexTypes = {ElementType::kComplex64, ElementType::kComplex128};
inline constexpr TypeSet kIndexTypes = {ElementType::kInt32, ElementType::kInt64};
inline constexpr TypeSet kByteTypes = {ElementType::kInt8, ElementType::kUInt8};

/// Calls `function.template operator()<T>()` for the T among Types that stands for `type`:
///
///   dispatch<float, double>(x.type(), [&]<class T>() { ... });
template <class... Types, class Function>
void dispatch(ElementType type, const Function& function) {
  const bool found =
      ((type == kElementTypeOf<Types> && (function.template operator()<Types>(), true)) || ...);
  if (!found) {
    fail(ErrorCode::kUnsupported, "{} elements are not supported here", type);
  }
}

template <class Function>
void dispatch_float(ElementType type, const Function& function) {
  dispatch<float, double>(type, function);
}

template <class Function>
void dispatch_number(ElementType type, const Function& function) {
  dispatch<float, double, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
           std::uint16_t, std::uint32_t, std::uint64_t>(type, function);
}

}  // namespace samebit
