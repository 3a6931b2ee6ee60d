// What all *_kernel.cc files share: the functions that fill a target's table, the size of the
// register tile, the epilogue on one vector, and the geometry of sliding windows.
#pragma once

#include "cpu/simd/simd.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_product(Kernels& kernels);
void install_sparse_product(Kernels& kernels);
void install_emulated_product(Kernels& kernels);
void install_packing(Kernels& kernels);
void install_elementwise(Kernels& kernels);
void install_gate(Kernels& kernels);
void install_conversion(Kernels& kernels);
const IntegerKernels* integer_kernels();
const AttentionKernels* attention_kernels();
const BlockwiseKernels* blockwise_kernels();
const NormalizationKernels* normalization_kernels();
const ReductionKernels* reduction_kernels();
const RecurrentKernels* recurrent_kernels();
const ImageKernels* image_kernels();
const ForestKernels* forest_kernels();
const FunctionKernels* function_kernels();
const WideProductKernels* wide_product_kernels();

/// Kernels::map, for the functions that work in float64.
void map_wide(Primitive operation, const Rows& first, const Rows& second, Index rows, Index columns,
              float* output, Index stride);

/// A tile of 6 rows by 4 vectors has 24 accumulators, which with 4 vectors of b and one of a take
/// 29 of 32 registers; with 16 registers it is 6 by 2. Either keeps two FMA units of latency 4
/// busy, and needs fewer loads than FMAs.
///
/// In WebAssembly, two compilers choose the order of a step's instructions, and the second keeps a
/// register for itself. A tile of 4 by 2 and all its operands fit the other 15 in any order.
inline constexpr int kTileRows = HWY_ARCH_WASM ? 4 : 6;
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

// Max, Min and Clip, for bounds that are neither NaN nor -0. A low bound of +0 turns -0 into +0.
HWY_INLINE Floats at_least(Floats x, Floats low) {
  return Lanes::select(Lanes::less_equal(x, low), low, x);
}
HWY_INLINE Floats at_most(Floats x, Floats high) {
  return Lanes::select(Lanes::less(high, x), high, x);
}
HWY_INLINE Floats clamp(Floats x, Floats low, Floats high) {
  return at_most(at_least(x, low), high);
}

/// A faster clamp(). If `low` is +0, x must not be -0.
HWY_INLINE Floats clamp_without_negative_zero(Floats x, Floats low, Floats high) {
  // If either operand is NaN, x86 gives the second.
  return HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR ? smaller(high, larger(low, x))
                                                  : clamp(x, low, high);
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
  if (origin >= 0 && origin + (slide.kernel - 1) * slide.dilation < slide.input) {
    return {origin, 0, slide.kernel};
  }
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

/// Walks over the output pixels of a batch without dividing at each.
struct PixelCursor {
  PixelCursor(const Images& images, Index pixel)
      : height(images.y.output),
        width(images.x.output),
        image(pixel / width / height),
        y(pixel / width % height),
        x(pixel % width) {}

  /// Must not go beyond the start of the next row.
  HWY_INLINE void advance(Index pixels) {
    x += pixels;
    if (x == width) {
      x = 0;
      if (++y == height) {
        y = 0;
        ++image;
      }
    }
  }

  Index height;
  Index width;
  Index image;
  Index y;
  Index x;
};

}  // namespace samebit::cpu::SAMEBIT_TARGET
