// The 8-bit input of a product or a window, as kernels read it: unsigned, channels last, and with
// its padding in memory. Every window is then the same offsets from its own origin, so no patches
// are gathered. A matrix is an image with no spatial axes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/kernels.h"
#include "ops/core/window.h"
#include "plan/backend.h"

namespace samebit::cpu {

class ByteImage {
 public:
  /// The input is copied only if it needs padding, is signed, or `reads_beyond_pixels`. That says
  /// that the kernel reads past the end of a pixel, which it may by less than kMostVectorBytes.
  ByteImage(Binder& binder, ValueId value, ElementType type, std::span<const ops::WindowAxis> axes,
            bool reads_beyond_pixels);

  Index windows() const { return grid_.element_count(); }
  /// From a window's origin to each of its taps, in row-major order.
  const std::vector<Index>& tap_offsets() const { return tap_offsets_; }

  /// Makes the copy if one is needed, and returns the image. `padding` is an unsigned byte.
  const std::uint8_t* prepare(const Frame& frame, std::uint8_t padding) const;

  /// Writes the origins of `count` windows, which go in row-major order through the batch.
  void locate(const std::uint8_t* image, Index first, Index count,
              const std::uint8_t** origins) const;

 private:
  Shape shape_;
  std::uint8_t flip_;
  Address source_;
  Strides source_strides_;
  /// A null address if the source is read in place.
  Address copy_;
  Strides strides_;
  Index size_ = 0;
  /// Where the input's first element lies in the image.
  Index start_ = 0;
  /// The windows, and the distances between their origins.
  Shape grid_;
  Strides steps_;
  std::vector<Index> tap_offsets_{0};
};

/// Whether the node's padding is little enough to hold in memory, whatever the input.
bool has_modest_padding(const Node& node, const Shape& kernel);

}  // namespace samebit::cpu
