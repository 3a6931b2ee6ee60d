// Packs a float convolution's weights, in the layout that its method reads. A tap is one position
// of the kernel, and a term is one channel at one tap.
#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "samebit/shape.h"

namespace samebit::cpu {

/// Winograd's products are made for this many filters at a time: whole panels on every target.
inline constexpr Index kWinogradFilters = 64;
inline constexpr Index kWinogradElements = 16;

enum class ConvMethod : std::uint8_t {
  /// For each group, the packed matrix of terms by filters.
  kProduct,
  /// Terms by filters.
  kDepthwise,
  /// For each run of kWinogradFilters and each element of a tile, the packed matrix of channels by
  /// filters.
  kWinograd,
};

inline constexpr Index kConvMethods = 3;

struct ConvLayout {
  ConvLayout() = default;
  ConvLayout(ConvMethod chosen, const Shape& weights, Index group_count);

  /// In words.
  Index size(const Kernels& kernels) const;
  /// The weights may be misaligned.
  void pack(const Kernels& kernels, const void* weights, Word* packed) const;
  /// Undoes pack(), for kProduct.
  void unpack(const Kernels& kernels, const Word* packed, float* weights) const;

  ConvMethod method = ConvMethod::kProduct;
  Index groups = 0;
  /// Both counts are per group.
  Index filters = 0;
  Index channels = 0;
  Index taps = 0;
};

}  // namespace samebit::cpu
