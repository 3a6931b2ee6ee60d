#include "samebit/element_type.h"

#include <array>

namespace samebit {
namespace {

struct Description {
  std::string_view name;
  std::size_t size;
};

constexpr std::array<Description, kElementTypeCount> kDescriptions = {{
    {"undefined", 0},
    {"float32", 4},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"string", sizeof(std::string)},
    {"bool", 1},
    {"float16", 2},
    {"float64", 8},
    {"uint32", 4},
    {"uint64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"bfloat16", 2},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"uint4", 1},
    {"int4", 1},
    {"float4_e2m1fn", 1},
    {"float8_e8m0fnu", 1},
    {"uint2", 1},
    {"int2", 1},
}};

const Description& describe(ElementType type) {
  const auto index = static_cast<std::size_t>(type);
  return kDescriptions[index < kDescriptions.size() ? index : 0];
}

}  // namespace

std::string_view name_of(ElementType type) {
  return describe(type).name;
}

std::size_t size_of(ElementType type) {
  return describe(type).size;
}

}  // namespace samebit
