// What the steps for MatMulNBits and QMoE share, to multiply by blockwise weights on one thread.
#pragma once

#include "cpu/blockwise/weights.h"
#include "numerics/order.h"

namespace samebit::cpu {

/// For more rows, it is cheaper to write the dequantized weights out once.
inline constexpr Index kMostRowsInRegisters = 3;

inline const PanelKernels& kernels_for(const BlockwiseKernels& kernels, Index bits) {
  if (bits == 2) {
    return kernels.two_bits;
  }
  return bits == 4 ? kernels.four_bits : kernels.eight_bits;
}

/// The size of what PanelKernels::quantize_row writes.
inline Index quantized_row_words(const BlockwiseWeights::Format& format) {
  return format.blocks * (kBlockHeaderWords + format.block_size / kBytesPerWord);
}

/// The floats of scratch that multiply_dequantized() needs.
inline Index dequantized_size(const BlockwiseWeights& weights) {
  return numerics::kDotBlock * weights.width();
}

/// Multiplies by the panels from `begin` up to `end`. Dequantizes one block of a panel at a time,
/// for the float product's tiles to read from cache.
void multiply_dequantized(const Kernels& kernels, const PanelKernels& panel_kernels,
                          const BlockwiseWeights& weights, const PanelRows& rows, Index begin,
                          Index end, float* scratch);

}  // namespace samebit::cpu
