// The signed type of sizes, places and strides. Kernels include this header, so it holds no code.
#pragma once

#include <cstdint>

namespace samebit {

using Index = std::int64_t;

}  // namespace samebit
