// What the kernel files for MatMulNBits share: finding weights and zero points in a
// BlockwisePanel, prefetching, and storing a row of results.
#pragma once

#include "cpu/blockwise/kernels.h"
#include "cpu/simd/common.h"
#include "cpu/simd/streaming.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_quantized_panels(BlockwiseKernels& kernels);
void install_unpacked_panels(BlockwiseKernels& kernels);

inline constexpr Index kMostPanelColumns = kBlockwiseVectors * kMostLanes;

HWY_INLINE Index panel_width() {
  return kBlockwiseVectors * lanes();
}

template <int kBits>
inline constexpr int kWeightsPerWord = kBitsPerWord / kBits;

HWY_INLINE Index scale_words(const BlockwisePanel& panel) {
  return panel.has_short_scales ? panel_width() / 2 : panel_width();
}

/// The words of one block of a panel.
template <int kBits>
HWY_INLINE Index block_stride(const BlockwisePanel& panel) {
  return scale_words(panel) + panel.block_size / kWeightsPerWord<kBits> * panel_width();
}

/// The scales of one of the panel's vectors, in the block that starts at `block`.
HWY_INLINE Floats load_scales(const BlockwisePanel& panel, const Word* block, Index vector) {
  if (!panel.has_short_scales) {
    return Lanes::from_bits(load(block + vector * lanes()));
  }
  const Integers both = load(block + vector / 2 * lanes());
  return Lanes::from_bits(vector % 2 == 0 ? Lanes::shift_left(both, 16)
                                          : Lanes::bit_and(both, Lanes::splat_int(-0x10000)));
}

HWY_INLINE Index quantized_block_words(Index block_size) {
  return kBlockHeaderWords + block_size / kBytesPerWord;
}

HWY_INLINE Index count_blocks(const BlockwisePanel& panel) {
  return (panel.depth + panel.block_size - 1) >> __builtin_ctzll(panel.block_size);
}

/// Extracts the kBits-wide number `index` from each lane's word.
template <int kBits>
HWY_INLINE Integers unpack(Integers words, Index index) {
  return Lanes::bit_and(Lanes::shift_right(words, static_cast<int>(index) * kBits),
                        Lanes::splat_int((1 << kBits) - 1));
}

template <int kBits>
HWY_INLINE Integers integer_zero_points(const BlockwisePanel& panel, Index block, Index column) {
  if (panel.zero_points == nullptr) {
    return Lanes::splat_int(1 << (kBits - 1));
  }
  const Word* line = panel.zero_points + block / kWeightsPerWord<kBits> * panel_width();
  return unpack<kBits>(load(line + column), block % kWeightsPerWord<kBits>);
}

/// The first rows that pass a panel stream its weights from memory. Panels lie one after another,
/// so this runs on into the next.
HWY_INLINE void prefetch_after(const Word* start, Index words, std::uintptr_t limit) {
  const Index bytes = words * Index{sizeof(Word)};
  if constexpr (HWY_TARGET == HWY_AVX2) {
    // Zen 3 is up to a quarter faster if it is asked for one page ahead, in order.
    if (const std::uintptr_t ahead = address_of(start) + kStreamedPageBytes; ahead < limit) {
      prefetch_range(ahead, bytes);
    }
  } else {
    prefetch_stream(start, bytes, limit);
  }
}

/// Applies the epilogue to one row's totals, and stores them.
HWY_INLINE void finish_row(const BlockwisePanel& panel, const PanelRows& rows, Index row,
                           const float* totals) {
  float* output = rows.c + row * rows.c_stride + panel.first_column;
  for_vectors(panel.columns, [&](Index column, Index count) {
    store(finish(*rows.epilogue, row, panel.first_column + column, count, load(totals + column)),
          output + column, count);
  });
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
