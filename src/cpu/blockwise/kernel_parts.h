// What the two kernel files for MatMulNBits share: finding weights and zero points in a
// BlockwisePanel, prefetching, and storing a row of results.
#pragma once

#include "base/address.h"
#include "cpu/blockwise/kernels.h"
#include "cpu/simd/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_quantized_panels(BlockwiseKernels& kernels);

inline constexpr Index kMostPanelColumns = kBlockwiseVectors * kMostLanes;

HWY_INLINE Index panel_width() {
  return kBlockwiseVectors * lanes();
}

template <int kBits>
inline constexpr int kWeightsPerWord = kBitsPerWord / kBits;

/// The words of one block of a panel.
template <int kBits>
HWY_INLINE Index block_stride(const BlockwisePanel& panel) {
  return (1 + panel.block_size / kWeightsPerWord<kBits>)*panel_width();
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

/// A single row streams its weights from memory, and the hardware's own prefetching does not look
/// far enough ahead. Panels lie one after another, so this runs on into the next.
HWY_INLINE void prefetch_after(const Word* line) {
  constexpr Index kDistance = 2048;
  prefetch_range(address_of(line) + kDistance, panel_width() * Index{sizeof(Word)});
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
