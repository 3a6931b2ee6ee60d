// Kernels over images that lie channels-last: Winograd's two transforms, pools, and convolution
// in groups. Neighbouring threads have neighbouring channels.
#pragma once

#include "cuda/kernels/tail.cu"
#include "numerics/order.h"

namespace samebit::cuda {

/// A thread's tile of 2 by 2 outputs, and its channels.
struct WinogradTile {
  int number;
  int channel;
  int count;
  Corner output;

  __device__ explicit WinogradTile(const WinogradArguments& given) : number(thread_in_grid()) {
    channel = take_digit(number, given.quads) * kQuad;
    count = given.channels - channel;
    output.image = number;
    output.x = 2 * take_digit(output.image, given.tiles_across);
    output.y = 2 * take_digit(output.image, given.tiles_down);
  }

  __device__ float* element(const WinogradArguments& given, int row, int column) const {
    return pointer_to(given.transformed) +
           (((4 * row + column) * given.tiles + number) * given.channels + channel);
  }
};

// Winograd's inputs(d) and outputs(m) of docs/numerics.md, in place.

__device__ __forceinline__ void input_steps(Quad<float>& d0, Quad<float>& d1, Quad<float>& d2,
                                            Quad<float>& d3) {
  const Quad<float> sum = d1 + d2;
  d0 = d0 - d2;
  d3 = d1 - d3;
  d2 = d2 - d1;
  d1 = sum;
}

__device__ __forceinline__ void output_steps(Quad<float>& m0, Quad<float>& m1,
                                             const Quad<float>& m2, const Quad<float>& m3) {
  m0 = (m0 + m1) + m2;
  m1 = (m1 - m2) - m3;
}

__device__ __forceinline__ void winograd_inputs(const WinogradArguments& given) {
  const WinogradTile tile(given);
  if (tile.number >= given.tiles) {
    return;
  }
  const Corner corner = {tile.output.image, tile.output.y - given.image.y.pad_begin,
                         tile.output.x - given.image.x.pad_begin};
  Quad<float> d[4][4];
#pragma unroll
  for (int column = 0; column < 4; ++column) {
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const int offset = tap_offset(given.image, corner, row, column);
      d[row][column] = offset < 0
                           ? Quad<float>{}
                           : load_quad(pointer_to(given.input) + offset + tile.channel, tile.count);
    }
    input_steps(d[0][column], d[1][column], d[2][column], d[3][column]);
  }
#pragma unroll
  for (int row = 0; row < 4; ++row) {
    input_steps(d[row][0], d[row][1], d[row][2], d[row][3]);
#pragma unroll
    for (int column = 0; column < 4; ++column) {
      store_quad(d[row][column], tile.element(given, row, column), tile.count);
    }
  }
}

__device__ __forceinline__ void winograd_outputs(const WinogradArguments& given) {
  const WinogradTile tile(given);
  if (tile.number >= given.tiles) {
    return;
  }
  Quad<float> m[4][4];
#pragma unroll
  for (int column = 0; column < 4; ++column) {
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      m[row][column] = load_quad<float>(tile.element(given, row, column), tile.count);
    }
    output_steps(m[0][column], m[1][column], m[2][column], m[3][column]);
  }
  output_steps(m[0][0], m[0][1], m[0][2], m[0][3]);
  output_steps(m[1][0], m[1][1], m[1][2], m[1][3]);
  const Quad<float> results[4] = {m[0][0], m[0][1], m[1][0], m[1][1]};
  const int height = given.image.y.output.value;
  const int width = given.image.x.output.value;
#pragma unroll 1
  for (int place = 0; place < 4; ++place) {
    const int y = tile.output.y + place / 2;
    const int x = tile.output.x + place % 2;
    if (y < height && x < width) {
      const int pixel = (tile.output.image * height + y) * width + x;
      finish(given.tail, pixel * given.channels + tile.channel, tile.count, results[place]);
    }
  }
}

__device__ __forceinline__ Quad<float> convolve_in_groups(const WindowArguments& given,
                                                          const Corner& corner, int filter) {
  const int count = given.filters - filter;
  int first_channels[kQuad];
#pragma unroll
  for (int index = 0; index < kQuad; ++index) {
    int group = least(filter + index, given.filters - 1);
    take_digit(group, given.group_filters);
    first_channels[index] = group * given.group_channels;
  }
  const bool is_depthwise = given.group_channels == 1 && given.group_filters.value == 1;
  Quad<float> total = {};
  Quad<float> sum = {};
  int term = 0;
  for (int row = 0; row < given.image.y.kernel.value; ++row) {
    for (int column = 0; column < given.image.x.kernel.value; ++column) {
      const int offset = tap_offset(given.image, corner, row, column);
      for (int channel = 0; channel < given.group_channels; ++channel) {
        Quad<float> inputs = {};
        if (offset >= 0 && is_depthwise) {
          inputs = load_quad(pointer_to(given.input) + offset + filter, count);
        } else if (offset >= 0) {
#pragma unroll
          for (int index = 0; index < kQuad; ++index) {
            inputs.at[index] = pointer_to(given.input)[offset + first_channels[index] + channel];
          }
        }
        const Quad<float> weights =
            load_quad(pointer_to(given.weights) + term * given.filters + filter, count);
#pragma unroll
        for (int index = 0; index < kQuad; ++index) {
          sum.at[index] = fmaf(inputs.at[index], weights.at[index], sum.at[index]);
        }
        if (++term % numerics::kDotBlock == 0) {
          total = total + sum;
          sum = {};
        }
      }
    }
  }
  return total + sum;
}

/// The taps along an axis that fall on the input or on declared padding.
__device__ __forceinline__ int padded_taps(const SlidingAxis& axis, int first) {
  const int room = axis.input + axis.pad_end - first;
  return room <= 0 ? 0 : least(axis.kernel.value, (room - 1) / axis.dilation + 1);
}

__device__ __forceinline__ Quad<float> pool(const WindowArguments& given, const Corner& corner,
                                            int channel) {
  const bool is_maximum = given.kind == WindowArguments::kMaximum;
  const float start = is_maximum ? -infinity() : 0;
  Quad<float> result = {{start, start, start, start}};
  int taps = 0;
  for (int row = 0; row < given.image.y.kernel.value; ++row) {
    for (int column = 0; column < given.image.x.kernel.value; ++column) {
      if (const int offset = tap_offset(given.image, corner, row, column); offset >= 0) {
        const Quad<float> inputs =
            load_quad(pointer_to(given.input) + offset + channel, given.filters - channel);
        result = map_quads(result, inputs,
                           [&](float a, float b) { return is_maximum ? maximum(a, b) : a + b; });
        ++taps;
      }
    }
  }
  if (given.kind == WindowArguments::kMeanWithPadding) {
    taps = padded_taps(given.image.y, corner.y) * padded_taps(given.image.x, corner.x);
  }
  return is_maximum ? result : map_quads(result, result, [&](float total, float) {
    return total / static_cast<float>(taps);
  });
}

__device__ __forceinline__ void slide_window(const WindowArguments& given) {
  int pixel = thread_in_grid();
  const int filter = take_digit(pixel, given.quads) * kQuad;
  if (pixel >= given.pixels) {
    return;
  }
  const Corner corner = corner_of(given.image, pixel);
  finish(given.tail, pixel * given.filters + filter, given.filters - filter,
         given.kind == WindowArguments::kConvolution ? convolve_in_groups(given, corner, filter)
                                                     : pool(given, corner, filter));
}

}  // namespace samebit::cuda
