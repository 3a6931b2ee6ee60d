// Loads from misaligned addresses, and transposition in registers, for the kernel that packs a
// product's operands. They only move bits, so they serve any four-byte elements.
#pragma once

#include "cpu/simd/simd.h"

namespace samebit::cpu::SAMEBIT_TARGET {

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Floats load_misaligned(const char* source) {
  float element = 0;
  __builtin_memcpy(&element, source, sizeof(element));
  return Lanes::splat(element);
}
#else
template <class Tag = FloatTag>
HWY_INLINE hn::Vec<Tag> load_misaligned(const char* source, Tag tag = Tag()) {
  const hn::Repartition<std::uint8_t, Tag> bytes;
  return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(source)));
}
#endif

#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE
inline constexpr bool kCanTranspose = false;

template <int kRuns, class T>
HWY_INLINE void transpose_runs(const char* /*source*/, Index /*source_stride*/, T* /*target*/,
                               Index /*target_stride*/) {}
#else
inline constexpr bool kCanTranspose = true;

/// Runs of four floats, `distance` bytes apart.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_fours(Tag tag, const char* source, Index distance) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return load_misaligned(source, tag);
  } else {
    const hn::Half<Tag> half;
    constexpr Index kLowerRuns = hn::MaxLanes(Tag()) / 8;
    return hn::Combine(tag, load_fours(half, source + kLowerRuns * distance, distance),
                       load_fours(half, source, distance));
  }
}

/// Transposes the squares that lie in each 128 bits of the four vectors.
HWY_INLINE void store_transposed(const Floats (&runs)[4], float* target, Index target_stride) {
  const FloatTag tag;
  const hn::Repartition<double, FloatTag> pairs;
  const auto store_two = [&](Floats left, Floats right, float* rows) {
    const auto left_pairs = hn::BitCast(pairs, left);
    const auto right_pairs = hn::BitCast(pairs, right);
    store(hn::BitCast(tag, hn::InterleaveLower(pairs, left_pairs, right_pairs)), rows);
    store(hn::BitCast(tag, hn::InterleaveUpper(pairs, left_pairs, right_pairs)),
          rows + target_stride);
  };
  store_two(hn::InterleaveLower(tag, runs[0], runs[1]), hn::InterleaveLower(tag, runs[2], runs[3]),
            target);
  store_two(hn::InterleaveUpper(tag, runs[0], runs[1]), hn::InterleaveUpper(tag, runs[2], runs[3]),
            target + 2 * target_stride);
}

HWY_INLINE void store_transposed(const Floats (&runs)[2], double* target, Index target_stride) {
  const hn::Repartition<double, FloatTag> tag;
  const auto even = hn::BitCast(tag, runs[0]);
  const auto odd = hn::BitCast(tag, runs[1]);
  hn::StoreU(hn::InterleaveLower(tag, even, odd), tag, target);
  hn::StoreU(hn::InterleaveUpper(tag, even, odd), tag, target + target_stride);
}

/// Reads kRuns times 16 bytes from as many rows as a vector has elements, and writes them as rows
/// of one vector. It finishes a few rows before it starts the next, since one set of the cache
/// cannot hold them all if they lie whole pages apart.
template <int kRuns, class T>
HWY_INLINE void transpose_runs(const char* source, Index source_stride, T* target,
                               Index target_stride) {
  constexpr int kLength = 16 / sizeof(T);
  const Index row_bytes = source_stride * Index{sizeof(T)};
  Floats runs[kRuns][kLength];
#pragma GCC unroll 4
  for (int row = 0; row < kLength; ++row) {
#pragma GCC unroll 4
    for (int run = 0; run < kRuns; ++run) {
      runs[run][row] =
          load_fours(FloatTag(), source + row * row_bytes + run * 16, kLength * row_bytes);
    }
  }
#pragma GCC unroll 4
  for (int run = 0; run < kRuns; ++run) {
    store_transposed(runs[run], target + run * kLength * target_stride, target_stride);
  }
}
#endif

}  // namespace samebit::cpu::SAMEBIT_TARGET
