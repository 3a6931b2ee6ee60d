// Turns a model's quantization parameters into those that the 8-bit kernels take.
//
// The kernels take unsigned activations and signed weights. A byte of the other signedness has its
// top bit flipped, which shifts it by 128, and its zero point is shifted with it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/quantized/kernels.h"
#include "fuse/quantized_patterns.h"

namespace samebit::cpu {

inline constexpr std::uint8_t kTopBit = 0x80;

/// The xor mask that makes bytes of this type unsigned.
constexpr std::uint8_t flip_of(ElementType type) {
  return type == ElementType::kInt8 ? kTopBit : 0;
}

inline Dequantization dequantization_for_kernel(const ByteConversion& conversion) {
  return {conversion.scale, conversion.zero_point, flip_of(conversion.type)};
}

/// The kernel clamps once, after its division, to both the bounds and the type's range.
inline Quantization quantization_for_kernel(const ByteConversion& conversion) {
  const auto quotient = [&, zero = static_cast<float>(conversion.zero_point)](float x) {
    return std::clamp(x / conversion.scale, -zero, 255 - zero);
  };
  return {conversion.scale, quotient(conversion.low), quotient(conversion.high),
          conversion.zero_point - flip_of(conversion.type)};
}

}  // namespace samebit::cpu
