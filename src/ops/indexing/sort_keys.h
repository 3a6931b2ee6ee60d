// Turns numbers of any type into unsigned integers in the same order, so that the operators that
// sort are compiled once. NaN is above every number, and -0 ties with +0.
#pragma once

#include <cstdint>
#include <span>

#include "samebit/element_type.h"

namespace samebit::ops {

/// Writes the key of every `stride`th element from `first`, for integers, float32 or float64.
void write_sort_keys(ElementType type, const void* first, std::int64_t stride,
                     std::span<std::uint64_t> keys);

}  // namespace samebit::ops
