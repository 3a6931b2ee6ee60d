#include "cpu/conv/window.h"

#include <algorithm>

namespace samebit::cpu {

Slide slide_of(const ops::WindowAxis& axis) {
  return {axis.input,    axis.output,    axis.kernel, axis.stride,
          axis.dilation, axis.pad_begin, axis.pad_end};
}

Images images_of(std::span<const ops::WindowAxis> axes, Index channels) {
  constexpr Slide kSingleRow{1, 1, 1, 1, 1, 0, 0};
  return {nullptr, axes.size() == 1 ? kSingleRow : slide_of(axes[0]), slide_of(axes.back()),
          channels, channels};
}

RowLayout pixel_rows(const Shape& shape) {
  return rows_along(shape, 1, 2);
}

void for_pixels(const Kernels& kernels, const Frame& frame, const FusedOutput& output, Index pixels,
                Index channels, Index taps, FunctionRef<void(Index first, Index count)> body) {
  constexpr Index kFloatsInCache = 32'768;
  const Index band =
      output.rest.size() == 0 ? pixels : std::max<Index>(kFloatsInCache / channels, 1);
  const double cost = 0.04 * static_cast<double>(std::max(channels, kernels.lanes)) *
                      (static_cast<double>(taps) + static_cast<double>(output.rest.size()));
  frame.threads.for_ranges(pixels, cost, [&](Index begin, Index end, int) {
    for (Index first = begin; first < end; first += band) {
      const Index count = std::min(band, end - first);
      body(first, count);
      output.complete(kernels, frame, {first, count, 0, channels});
    }
  });
}

}  // namespace samebit::cpu
