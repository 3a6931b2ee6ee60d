// The constants that fix the order of additions in rules 2 and 3 of docs/numerics.md. Changing one
// changes output bits, and so needs a new numerics version, kVersion.
#pragma once

#include <cstdint>

namespace samebit::numerics {

inline constexpr int kVersion = 2;

/// Terms in one fma chain of a dot product.
inline constexpr std::int64_t kDotBlock = 256;

/// Partial sums in a sum along axes.
inline constexpr std::int64_t kSumPartials = 32;

/// Elements in one block of a sum along axes.
inline constexpr std::int64_t kSumBlock = 4096;

}  // namespace samebit::numerics
