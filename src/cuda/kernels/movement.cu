// Kernels that only move elements, which they know by their size.
#pragma once

#include "cuda/kernels/common.cu"

namespace samebit::cuda {

template <class T>
__device__ __forceinline__ void move_as(const char* source, int from, char* target, int to) {
  reinterpret_cast<T*>(target)[to] = reinterpret_cast<const T*>(source)[from];
}

__device__ __forceinline__ void move_element(int size, const char* source, int from, char* target,
                                             int to) {
  struct Pair {
    std::uint64_t halves[2];
  };
  switch (size) {
    case 1:
      return move_as<std::uint8_t>(source, from, target, to);
    case 2:
      return move_as<std::uint16_t>(source, from, target, to);
    case 4:
      return move_as<std::uint32_t>(source, from, target, to);
    case 8:
      return move_as<std::uint64_t>(source, from, target, to);
    default:
      return move_as<Pair>(source, from, target, to);
  }
}

__device__ __forceinline__ void copy_elements(const CopyArguments& given) {
  if (const int index = thread_in_grid(); index < given.count) {
    const Position position(given.space, index);
    move_element(given.element_size, pointer_to(given.source.data),
                 position.offset_in(given.source), pointer_to(given.target.data),
                 position.offset_in(given.target));
  }
}

/// The host has checked the indices.
__device__ __forceinline__ void gather_slices(const GatherArguments& given) {
  int outer = thread_in_grid();
  if (outer >= given.count) {
    return;
  }
  const int inner = take_digit(outer, given.inner);
  const int place = take_digit(outer, given.index_count);
  const char* indices = pointer_to(given.indices);
  int slice = given.has_wide_indices
                  ? static_cast<int>(reinterpret_cast<const std::int64_t*>(indices)[place])
                  : reinterpret_cast<const int*>(indices)[place];
  slice += slice < 0 ? given.length : 0;
  move_element(given.element_size, pointer_to(given.data),
               (outer * given.length + slice) * given.inner.value + inner, pointer_to(given.output),
               thread_in_grid());
}

}  // namespace samebit::cuda
