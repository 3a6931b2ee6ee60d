// The three transforms of Winograd's F(2×2, 3×3), with channels along the lanes. Each is the steps
// of ops/conv/winograd.cc: down the columns first, and then along the rows.

#include "base/address.h"
#include "cpu/conv/kernel_parts.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// Element `which` of the four that three weights become.
HWY_INLINE Floats spread(Index which, Floats first, Floats middle, Floats last) {
  if (which == 0 || which == 3) {
    return which == 0 ? first : last;
  }
  const Floats ends = Lanes::add(first, last);
  return Lanes::mul(which == 1 ? Lanes::add(ends, middle) : Lanes::sub(ends, middle),
                    Lanes::splat(0.5F));
}

/// One row of a transformed tile, from the two rows of four pixels that it combines.
template <auto kCombine>
HWY_INLINE void transform_row(const float* const* upper, const float* const* lower, Index channels,
                              float* target, Index plane_stride) {
  const float* const pixels[] = {upper[0], upper[1], upper[2], upper[3],
                                 lower[0], lower[1], lower[2], lower[3]};
  for_vectors(channels, [&](Index channel, Index count) __attribute__((always_inline)) {
    const auto combined = [&](int column) __attribute__((always_inline)) {
      return kCombine(load(pixels[column] + channel, count),
                      load(pixels[4 + column] + channel, count));
    };
    const Floats second = combined(1);
    const Floats third = combined(2);
    store(Lanes::sub(combined(0), third), target + channel, count);
    store(Lanes::add(second, third), target + plane_stride + channel, count);
    store(Lanes::sub(third, second), target + 2 * plane_stride + channel, count);
    store(Lanes::sub(second, combined(3)), target + 3 * plane_stride + channel, count);
  });
}

/// Each tile reads two new pixels in each of its rows. Given the first, this prefetches those of a
/// later tile. Otherwise the transform of a large image spends most of its time waiting for memory.
HWY_INLINE void prefetch_later_tile(const float* pixel, Index pixel_stride) {
  constexpr Index kTilesAhead = 3;
  const Index bytes = 2 * pixel_stride * Index{sizeof(float)};
  prefetch_range(address_of(pixel) + kTilesAhead * bytes, bytes);
}

/// The first or the second of the two results that four products become.
template <int kWhich, class Product>
HWY_INLINE Floats gathered(const Product& product) {
  if constexpr (kWhich == 0) {
    return Lanes::add(Lanes::add(product(0), product(1)), product(2));
  } else {
    return Lanes::sub(Lanes::sub(product(1), product(2)), product(3));
  }
}

/// One row of a tile's outputs, from `pixel` on: two pixels, or one at the image's edge.
template <int kRow>
HWY_INLINE void restore_row(const float* products, Index plane_stride, const WinogradOutput& output,
                            Index pixel, bool has_two) {
  float* target = output.data + pixel * output.pixel_stride + output.first_filter;
  for_vectors(output.filters, [&](Index filter, Index count) __attribute__((always_inline)) {
    const auto column = [&](Index across) __attribute__((always_inline)) {
      return gathered<kRow>([&](Index down) __attribute__((always_inline)) {
        return load(products + (4 * down + across) * plane_stride + filter, count);
      });
    };
    const Floats left = gathered<0>(column);
    const Floats right = gathered<1>(column);
    const Index place = output.first_filter + filter;
    store(finish(output.epilogue, pixel, place, count, left), target + filter, count);
    if (has_two) {
      store(finish(output.epilogue, pixel + 1, place, count, right),
            target + output.pixel_stride + filter, count);
    }
  });
}

/// Walks over tiles as over the pixels of images of half the size.
PixelCursor tile_cursor(Images images, Index tile) {
  images.y.output = (images.y.output + 1) / 2;
  images.x.output = (images.x.output + 1) / 2;
  return {images, tile};
}

}  // namespace

void transform_weights(const float* taps, Index channels, Index width, float* target,
                       Index plane_stride) {
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index filter = 0; filter < width; filter += lanes()) {
      const float* kernel = taps + channel * 9 * width + filter;
#pragma GCC unroll 4
      for (Index down = 0; down < 4; ++down) {
        const auto column = [&](Index across) __attribute__((always_inline)) {
          return spread(down, load(kernel + across * width), load(kernel + (3 + across) * width),
                        load(kernel + (6 + across) * width));
        };
        const Floats first = column(0);
        const Floats middle = column(1);
        const Floats last = column(2);
#pragma GCC unroll 4
        for (Index across = 0; across < 4; ++across) {
          store(spread(across, first, middle, last),
                target + (4 * down + across) * plane_stride + channel * width + filter);
        }
      }
    }
  }
}

void transform_input(const Images& source, const float* zeros, Index first_tile, Index tiles,
                     float* target, Index plane_stride) {
  const Images images = source;  // A copy, which stores cannot alias.
  const Index channels = images.channels;
  PixelCursor cursor = tile_cursor(images, first_tile);
  for (Index tile = 0; tile < tiles; ++tile, cursor.advance(1), target += channels) {
    const float* pixels[4][4];
    for (Index down = 0; down < 4; ++down) {
      const Index y = 2 * cursor.y + down - images.y.pad_begin;
      for (Index across = 0; across < 4; ++across) {
        const Index x = 2 * cursor.x + across - images.x.pad_begin;
        const Index pixel = (cursor.image * images.y.input + y) * images.x.input + x;
        const bool is_inside = y >= 0 && y < images.y.input && x >= 0 && x < images.x.input;
        pixels[down][across] = is_inside ? images.data + pixel * images.pixel_stride : zeros;
      }
    }
    for (const auto& line : pixels) {
      prefetch_later_tile(line[2], images.pixel_stride);
    }
    const Index row = 4 * plane_stride;
    transform_row<Lanes::sub>(pixels[0], pixels[2], channels, target, plane_stride);
    transform_row<Lanes::add>(pixels[1], pixels[2], channels, target + row, plane_stride);
    transform_row<Lanes::sub>(pixels[2], pixels[1], channels, target + 2 * row, plane_stride);
    transform_row<Lanes::sub>(pixels[1], pixels[3], channels, target + 3 * row, plane_stride);
  }
}

void transform_output(const Images& images, const float* products, Index plane_stride,
                      Index first_tile, Index tiles, const WinogradOutput& destination) {
  const WinogradOutput output = destination;  // A copy, which stores cannot alias.
  const Index height = images.y.output;
  const Index width = images.x.output;
  PixelCursor cursor = tile_cursor(images, first_tile);
  for (Index tile = 0; tile < tiles; ++tile, cursor.advance(1), products += output.filters) {
    const Index pixel = (cursor.image * height + 2 * cursor.y) * width + 2 * cursor.x;
    const bool has_two = 2 * cursor.x + 1 < width;
    restore_row<0>(products, plane_stride, output, pixel, has_two);
    if (2 * cursor.y + 1 < height) {
      restore_row<1>(products, plane_stride, output, pixel + width, has_two);
    }
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
