// The integers of a quantized key or value cache, and how a row of the cache holds them.
#pragma once

#include <cstdint>

#include "ops/quantized/quantize.h"

namespace samebit::ops {

/// An integer of 4 bits is stored with this added to it.
inline constexpr int kCachedNibbleOffset = 8;

inline int quantize_for_cache(float element, float scale, std::int64_t bits) {
  const auto limit = static_cast<float>(1 << (bits - 1));
  return static_cast<int>(quantize_quotient<float>(element / scale, 0, -limit, limit - 1));
}

/// The row's bytes must start as 0.
inline void store_cached_integer(int integer, std::int64_t bits, std::int64_t element,
                                 std::uint8_t* row) {
  if (bits == 8) {
    row[element] = static_cast<std::uint8_t>(integer);
  } else {
    row[element / 2] |=
        static_cast<std::uint8_t>((integer + kCachedNibbleOffset) << (element % 2 * 4));
  }
}

/// Writes a row's integers of 4 bits as floats.
inline void unpack_cached_nibbles(const std::uint8_t* __restrict row, std::int64_t size,
                                  float* __restrict floats) {
  for (std::int64_t pair = 0; pair < size / 2; ++pair) {
    floats[2 * pair] = static_cast<float>((row[pair] & 15) - kCachedNibbleOffset);
    floats[2 * pair + 1] = static_cast<float>((row[pair] >> 4) - kCachedNibbleOffset);
  }
  if (size % 2 == 1) {
    floats[size - 1] = static_cast<float>((row[size / 2] & 15) - kCachedNibbleOffset);
  }
}

}  // namespace samebit::ops
