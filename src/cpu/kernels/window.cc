// Depthwise convolution and pooling. Channels lie along the lanes, so each lane takes its window's
// taps in row-major order.

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// The taps of one output pixel that fall on the input.
struct Patch {
  /// At the first such tap. They mean nothing if there is none.
  Index input;
  Index weights;
  Index lines;
  Index taps;
  Index pixel;
  float divisor;
};

struct Job {
  Images images;
  const float* weights;
  Epilogue epilogue;
  float* output;
};

template <WindowOperation kOperation>
HWY_INLINE Floats take_tap(Floats result, const float* input, const float* weights, Index offset,
                           Index count) {
  if constexpr (kOperation == WindowOperation::kDepthwise) {
    return Lanes::fma(load(input, count), load(weights + offset, count), result);
  } else if constexpr (kOperation == WindowOperation::kMaximum) {
    return Lanes::maximum(result, load(input, count));
  } else {
    return Lanes::add(result, load(input, count));
  }
}

template <WindowOperation kOperation>
HWY_INLINE Floats conclude(Floats result, const Patch& patch) {
  if constexpr (kOperation == WindowOperation::kDepthwise) {
    return Lanes::add(Lanes::splat(0), result);  // Rule 2's total.
  } else if constexpr (kOperation == WindowOperation::kMaximum) {
    return result;
  } else {
    return Lanes::div(result, Lanes::splat(patch.divisor));
  }
}

/// One result for each of kVector, of `count` channels each, from `channel` on.
template <WindowOperation kOperation, Index... kVector, class... Results>
HWY_INLINE void reduce_patch(const Job& job, const Patch& patch, Index channel, Index count,
                             Results... results) {
  const Images& images = job.images;
  const Index tap_stride = images.x.dilation * images.channels;
  const Index line_stride = images.y.dilation * images.x.input * images.channels;
  for (Index line = 0; line < patch.lines; ++line) {
    Index input = patch.input + line * line_stride + channel;
    Index weights = patch.weights + line * images.x.kernel * images.channels + channel;
    for (Index tap = 0; tap < patch.taps; ++tap) {
      ((results = take_tap<kOperation>(results, images.data + input + kVector * lanes(),
                                       job.weights, weights + kVector * lanes(), count)),
       ...);
      input += tap_stride;
      weights += images.channels;
    }
  }
  float* output = job.output + patch.pixel * images.channels + channel;
  ((results = finish(job.epilogue, patch.pixel, channel + kVector * lanes(), count,
                     conclude<kOperation>(results, patch))),
   ...);
  (store(results, output + kVector * lanes(), count), ...);
}

/// The taps of a window that fall on the input or on its declared padding.
HWY_INLINE Index padded_taps(Slide slide, Index output) {
  slide.input += slide.pad_begin + slide.pad_end;
  slide.pad_begin = 0;
  return taps_at(slide, output).last;
}

template <WindowOperation kOperation>
void slide_rows(const Job job, Index first_row, Index last_row) {
  const Slide& y = job.images.y;
  const Slide& x = job.images.x;
  const Index channels = job.images.channels;
  const Floats start =
      Lanes::splat(kOperation == WindowOperation::kMaximum ? -__builtin_inff() : 0);
  for (Index row = first_row; row < last_row; ++row) {
    const Taps down = taps_at(y, row % y.output);
    const Index input_row = row / y.output * y.input + down.origin + down.first * y.dilation;
    for (Index column = 0; column < x.output; ++column) {
      const Taps across = taps_at(x, column);
      Patch patch{(input_row * x.input + across.origin + across.first * x.dilation) * channels,
                  (down.first * x.kernel + across.first) * channels,
                  down.last - down.first,
                  across.last - across.first,
                  row * x.output + column,
                  0};
      patch.divisor =
          static_cast<float>(kOperation == WindowOperation::kAverageWithPadding
                                 ? padded_taps(y, row % y.output) * padded_taps(x, column)
                                 : patch.lines * patch.taps);
      // Four chains at once hide most of the latency and share the loops' overhead.
      Index channel = 0;
      for (; channel + 4 * lanes() <= channels; channel += 4 * lanes()) {
        reduce_patch<kOperation, 0, 1, 2, 3>(job, patch, channel, lanes(), start, start, start,
                                             start);
      }
      for (; channel + 2 * lanes() <= channels; channel += 2 * lanes()) {
        reduce_patch<kOperation, 0, 1>(job, patch, channel, lanes(), start, start);
      }
      for (; channel < channels; channel += lanes()) {
        reduce_patch<kOperation, 0>(job, patch, channel, least(lanes(), channels - channel), start);
      }
    }
  }
}

void slide_window(WindowOperation operation, const Images& images, const float* weights,
                  const Epilogue& epilogue, Index first_row, Index last_row, float* output) {
  const Job job{images, weights, epilogue, output};
  switch (operation) {
    case WindowOperation::kDepthwise:
      return slide_rows<WindowOperation::kDepthwise>(job, first_row, last_row);
    case WindowOperation::kMaximum:
      return slide_rows<WindowOperation::kMaximum>(job, first_row, last_row);
    case WindowOperation::kAverage:
      return slide_rows<WindowOperation::kAverage>(job, first_row, last_row);
    case WindowOperation::kAverageWithPadding:
      return slide_rows<WindowOperation::kAverageWithPadding>(job, first_row, last_row);
  }
}

}  // namespace

void install_window(Kernels& kernels) {
  kernels.slide_window = slide_window;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
