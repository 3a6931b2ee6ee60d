// What the kernel files share: the epilogue, and the functions that fill the table.
#pragma once

#include "cpu/kernels/simd.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_product(Kernels& kernels);
void install_packing(Kernels& kernels);
void install_window(Kernels& kernels);
void install_elementwise(Kernels& kernels);
void install_rows(Kernels& kernels);
const IntegerKernels* integer_kernels();
const AttentionKernels* attention_kernels();
const BlockwiseKernels* blockwise_kernels();
const NormalizationKernels* normalization_kernels();
const ReductionKernels* reduction_kernels();
const RecurrentKernels* recurrent_kernels();
const ImageKernels* image_kernels();

/// A tile of 6 rows by 4 vectors has 24 accumulators, which with 4 vectors of b and one of a fill
/// 32 registers; with 16 registers it is 6 by 2. Either keeps two FMA units of latency 4 busy, and
/// needs fewer loads than FMAs.
inline constexpr int kTileRows = 6;
inline constexpr int kPanelVectors = kHas32Registers ? 4 : 2;

HWY_INLINE Index least(Index a, Index b) {
  return a < b ? a : b;
}
HWY_INLINE Index greatest(Index a, Index b) {
  return a > b ? a : b;
}

HWY_INLINE Floats load(const Rows& rows, Index row, Index column, Index count) {
  const float* start = rows.data + row * rows.stride;
  return rows.repeats ? Lanes::splat(*start) : load(start + column, count);
}

/// Clip, for bounds such as an Epilogue has: -0 against a low bound of +0 gives +0.
HWY_INLINE Floats clamp(Floats x, Floats low, Floats high) {
  const Floats raised = Lanes::select(Lanes::less_equal(x, low), low, x);
  return Lanes::select(Lanes::less(high, raised), high, raised);
}

/// Applies the epilogue to one vector.
HWY_INLINE Floats finish(const Epilogue& epilogue, Index row, Index column, Index count, Floats x) {
  if (epilogue.scale.data != nullptr) {
    x = Lanes::mul(x, load(epilogue.scale, row, column, count));
  }
  if (epilogue.bias.data != nullptr) {
    x = Lanes::add(x, load(epilogue.bias, row, column, count));
  }
  if (epilogue.addend.data != nullptr) {
    x = Lanes::add(x, load(epilogue.addend, row, column, count));
  }
  return epilogue.clamps ? clamp(x, Lanes::splat(epilogue.low), Lanes::splat(epilogue.high)) : x;
}

/// The taps from `first` up to `last` of one window fall on the input. Tap 0 lies at `origin`.
struct Taps {
  Index origin;
  Index first;
  Index last;
};

HWY_INLINE Taps taps_at(const Slide& slide, Index output) {
  const Index origin = output * slide.stride - slide.pad_begin;
  const auto taps_before = [&](Index position) -> Index {
    if (position <= origin) {
      return 0;
    }
    if (position > origin + (slide.kernel - 1) * slide.dilation) {
      return slide.kernel;
    }
    return (position - origin + slide.dilation - 1) / slide.dilation;
  };
  return {origin, taps_before(0), taps_before(slide.input)};
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
