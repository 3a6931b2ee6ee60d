// ONNX's two 6-bit float types, which are not element types here, and are refused by name.
#pragma once

#include <cstdint>

#include "base/format.h"

namespace samebit {

inline void refuse_float6(std::int64_t code) {
  constexpr std::int64_t kE2M3 = 27;
  constexpr std::int64_t kE3M2 = 28;
  if (code == kE2M3 || code == kE3M2) {
    fail(ErrorCode::kUnsupported,
         "the element type {} is not supported; export the model with a float8 or a wider type",
         code == kE2M3 ? "float6e2m3" : "float6e3m2");
  }
}

}  // namespace samebit
