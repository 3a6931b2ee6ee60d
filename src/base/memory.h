// Allocation for tensors, arenas and packed weights.
#pragma once

#include <cstddef>
#include <memory>

#include "samebit/tensor.h"

namespace samebit {

class Value;

/// A cache line, and the widest vector that a kernel loads.
inline constexpr std::size_t kAlignment = 64;

/// Uninitialised bytes at a multiple of kAlignment. Throws ErrorCode::kOutOfMemory.
std::shared_ptr<std::byte> allocate_bytes(std::size_t size);

/// Counts bytes towards Limit::kMemory, or throws ErrorCode::kOutOfMemory. Every allocator calls
/// this before it asks the system, and refund_memory() with the same size afterwards.
void charge_memory(std::size_t size);
void refund_memory(std::size_t size);

/// Throws as charge_memory() does, for a node that is about to fill standard containers.
void expect_memory(double size);

/// The tensor itself if its elements lie at their natural alignment, or else a copy. Weights in a
/// mapped file and callers' inputs may lie anywhere, and pass through here before they are read.
Tensor aligned(const Tensor& tensor);
bool is_aligned(const Tensor& tensor);

/// A deep copy. An ordinary copy of a Value shares its tensors' elements.
Value copy_of(const Value& value);

template <class Integer>
constexpr Integer divide_rounding_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_rounding_up(value, multiple) * multiple;
}

}  // namespace samebit
