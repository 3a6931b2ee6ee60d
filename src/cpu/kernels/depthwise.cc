// Depthwise convolution. Channels lie along the lanes, and neighbouring pixels are the rows of a
// tile, which so loads each weight once for all of them.

#include "cpu/kernels/image_kernels.h"
#include "cpu/kernels/tile.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// Neighbouring output pixels whose windows have the same taps on the input.
struct Stretch {
  /// The first such tap of the first pixel. They mean nothing if there is none.
  const float* input;
  const float* weights;
  Index lines;
  Index taps;
  /// Distances in the input, and in the weights.
  Index pixel_stride;
  Index tap_stride;
  Index line_stride;
  Index channels;
  Index weights_per_line;
  const Epilogue* epilogue;
  float* output;
};

template <int kVectors, bool kIsPartial, std::size_t... kSlot>
struct DepthwiseTile {
  using Shape = TileShape<kVectors, kIsPartial, kSlot...>;

  static void run(const Stretch& stretch, const TilePlace& place) {
    accumulate(stretch, place, (static_cast<void>(kSlot), Lanes::splat(0))...);
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const Stretch& stretch, const TilePlace& place, Sums... sums) {
    const Index pixel_stride = stretch.pixel_stride;
    for (Index line = 0; line < stretch.lines; ++line) {
      const float* input = stretch.input + line * stretch.line_stride + place.column;
      const float* weights = stretch.weights + line * stretch.weights_per_line + place.column;
      for (Index tap = 0; tap < stretch.taps; ++tap) {
        ((sums =
              Lanes::fma(load(input + Shape::row(kSlot) * pixel_stride + Shape::column(kSlot),
                              Shape::count(place, kSlot)),
                         load(weights + Shape::column(kSlot), Shape::count(place, kSlot)), sums)),
         ...);
        input += stretch.tap_stride;
        weights += stretch.channels;
      }
    }
    ((sums = Lanes::add(Lanes::splat(0), sums)), ...);
    Shape::finish_totals(*stretch.epilogue, place, sums...);
    Shape::store_all(stretch.output + place.row * stretch.channels + place.column, stretch.channels,
                     place, sums...);
  }
};

HWY_INLINE void convolve_stretch(const Stretch& stretch, Index first_pixel, Index pixels) {
  Index channel = 0;
  if (pixels == 1) {
    for (const Index width = kSingleRowVectors * lanes(); channel + width <= stretch.channels;
         channel += width) {
      Tiles<DepthwiseTile>::single_row()(stretch, {first_pixel, channel, lanes()});
    }
  }
  for (const Index width = kPanelVectors * lanes(); channel < stretch.channels; channel += width) {
    const Index columns = least(width, stretch.channels - channel);
    Tiles<DepthwiseTile>::find(pixels, columns)(stretch, tile_place(first_pixel, channel, columns));
  }
}

}  // namespace

void convolve_depthwise(const Images& images, const float* weights, const Epilogue& epilogue,
                        Index first_pixel, Index pixels, float* output) {
  const Slide& y = images.y;
  const Slide& x = images.x;
  const Index channels = images.channels;
  Stretch stretch{.pixel_stride = x.stride * channels,
                  .tap_stride = x.dilation * channels,
                  .line_stride = y.dilation * x.input * channels,
                  .channels = channels,
                  .weights_per_line = x.kernel * channels,
                  .epilogue = &epilogue,
                  .output = output};
  // From this column on, windows reach beyond the input's end.
  const Index overhang =
      (x.input + x.pad_begin - (x.kernel - 1) * x.dilation + x.stride - 1) / x.stride;
  PixelCursor cursor(images, first_pixel);
  for (Index pixel = first_pixel; pixel < first_pixel + pixels;) {
    const Taps down = taps_at(y, cursor.y);
    const Taps across = taps_at(x, cursor.x);
    stretch.lines = down.last - down.first;
    stretch.taps = across.last - across.first;
    if (stretch.lines > 0 && stretch.taps > 0) {
      const Index line = cursor.image * y.input + down.origin + down.first * y.dilation;
      stretch.input =
          images.data + (line * x.input + across.origin + across.first * x.dilation) * channels;
      stretch.weights = weights + (down.first * x.kernel + across.first) * channels;
    } else {
      stretch.lines = 0;
    }
    const Index alike = stretch.taps == x.kernel ? least(overhang, x.output) - cursor.x : 1;
    const Index count = next_tile_rows(least(alike, first_pixel + pixels - pixel));
    convolve_stretch(stretch, pixel, count);
    pixel += count;
    cursor.advance(count);
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
