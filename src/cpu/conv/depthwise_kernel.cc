// Depthwise convolution. Channels lie along the lanes, and neighbouring pixels are the rows of a
// tile, so that each weight is loaded once for all of them.

#include <cstddef>
#include <utility>

#include "cpu/conv/kernel_parts.h"
#include "cpu/simd/tile.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// Neighbouring output pixels whose windows all have the same taps inside the input.
struct Stretch {
  /// At the first such tap of the first pixel. Both pointers are meaningless if `lines` is 0.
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

template <class Shape, class... Sums>
HWY_INLINE void finish_tile(const Stretch& stretch, const Epilogue& epilogue,
                            const TilePlace& place, Sums... sums) {
  ((sums = Lanes::add(Lanes::splat(0), sums)), ...);
  Shape::finish_totals(epilogue, place, sums...);
  Shape::store_all(stretch.output + place.row * stretch.channels + place.column, stretch.channels,
                   place, sums...);
}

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
    finish_tile<Shape>(stretch, *stretch.epilogue, place, sums...);
  }
};

/// For windows of three adjacent taps across, `kStep` input pixels apart. They overlap, so a tile
/// one vector wide loads each input once for all the windows that hold it. Inputs come from left to
/// right, which gives each window its terms in order.
template <std::size_t kStep, std::size_t... kPixel>
struct SlidingTile {
  using Shape = TileShape<1, false, kPixel...>;
  static constexpr std::size_t kInputs = (sizeof...(kPixel) - 1) * kStep + 3;

  /// Computes all whole vectors of channels.
  static void run(const Stretch& given, Index first_pixel) {
    const Stretch stretch = given;  // Copies, which stores cannot alias.
    const Epilogue epilogue = *given.epilogue;
    for (Index channel = 0; channel + lanes() <= stretch.channels; channel += lanes()) {
      accumulate(stretch, epilogue, {first_pixel, channel, lanes()},
                 (static_cast<void>(kPixel), Lanes::splat(0))...);
    }
  }

  template <std::size_t kInput, class... Sums>
  static HWY_INLINE void take_input(Floats input, Floats left, Floats middle, Floats right,
                                    Sums&... sums) {
    ((sums = kInput == kPixel * kStep ? Lanes::fma(input, left, sums) : sums), ...);
    ((sums = kInput == kPixel * kStep + 1 ? Lanes::fma(input, middle, sums) : sums), ...);
    ((sums = kInput == kPixel * kStep + 2 ? Lanes::fma(input, right, sums) : sums), ...);
  }

  template <std::size_t... kInput, class... Sums>
  static HWY_INLINE void take_line(const float* input, const float* weights, Index channels,
                                   std::index_sequence<kInput...> /*inputs*/, Sums&... sums) {
    const Floats left = load(weights);
    const Floats middle = load(weights + channels);
    const Floats right = load(weights + 2 * channels);
    (take_input<kInput>(load(input + Index{kInput} * channels), left, middle, right, sums...), ...);
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const Stretch& stretch, const Epilogue& epilogue,
                                    const TilePlace& place, Sums... sums) {
    for (Index line = 0; line < stretch.lines; ++line) {
      take_line(stretch.input + line * stretch.line_stride + place.column,
                stretch.weights + line * stretch.weights_per_line + place.column, stretch.channels,
                std::make_index_sequence<kInputs>(), sums...);
    }
    finish_tile<Shape>(stretch, epilogue, place, sums...);
  }
};

/// With fewer pixels, a tile one vector wide has too few sums to hide the latency of an FMA.
constexpr Index kFewestSlidingPixels = 4;

template <std::size_t kStep>
HWY_INLINE void slide(const Stretch& stretch, Index first_pixel, Index pixels) {
  static constexpr void (*kTiles[])(const Stretch&, Index) = {
      SlidingTile<kStep, 0, 1, 2, 3>::run, SlidingTile<kStep, 0, 1, 2, 3, 4>::run,
      SlidingTile<kStep, 0, 1, 2, 3, 4, 5>::run};
  static_assert(kTileRows == 6);
  kTiles[pixels - kFewestSlidingPixels](stretch, first_pixel);
}

/// Returns the channels that it has done: none unless a SlidingTile fits the windows.
HWY_INLINE Index convolve_sliding(const Stretch& stretch, Index first_pixel, Index pixels) {
  if (pixels < kFewestSlidingPixels || stretch.taps != 3 ||
      stretch.tap_stride != stretch.channels) {
    return 0;
  }
  if (stretch.pixel_stride == stretch.channels) {
    slide<1>(stretch, first_pixel, pixels);
  } else if (stretch.pixel_stride == 2 * stretch.channels) {
    slide<2>(stretch, first_pixel, pixels);
  } else {
    return 0;
  }
  return stretch.channels / lanes() * lanes();
}

HWY_INLINE void convolve_stretch(const Stretch& stretch, Index first_pixel, Index pixels) {
  Index channel = convolve_sliding(stretch, first_pixel, pixels);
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
