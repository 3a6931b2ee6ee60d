// The arithmetic of sliding windows, for convolutions and pools of any spatial rank: strides,
// dilation, explicit and automatic padding, and ceil mode.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/setup.h"
#include "samebit/shape.h"

namespace samebit::ops {

/// One spatial axis. Tap t of output o lies at input position o * stride + t * dilation -
/// pad_begin. Neither pad is negative. In ceil mode the last window may reach beyond `pad_end`.
struct WindowAxis {
  std::int64_t input;
  std::int64_t output;
  std::int64_t kernel;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t pad_begin;
  std::int64_t pad_end;
};

/// The attributes auto_pad, dilations, kernel_shape, pads and strides of a node.
class Window {
 public:
  Window(Setup& setup, bool ceil_mode);

  /// Of rank zero if the node does not give it.
  const Shape& kernel_shape() const { return kernel_shape_; }

  /// One entry for each axis of `input` after batch and channels. Throws if the attributes, the
  /// kernel and the input do not fit together.
  std::vector<WindowAxis> axes(const Shape& input, const Shape& kernel) const;

 private:
  enum class AutoPad : std::uint8_t { kNotSet, kSameUpper, kSameLower, kValid };

  void place(WindowAxis& axis, std::size_t index) const;

  AutoPad auto_pad_;
  bool ceil_mode_;
  Shape kernel_shape_;
  Ints strides_;
  Ints dilations_;
  Ints pads_;
};

/// (batch, channels, the output length of each axis).
Shape window_output_shape(std::int64_t batch, std::int64_t channels,
                          std::span<const WindowAxis> axes);

/// A tap of a window that falls on the input and not on padding. Both members are row-major
/// places: one in the kernel, and one in a channel of the input.
struct Tap {
  std::int64_t kernel;
  std::int64_t input;
};

/// Sets `taps` to those of the window at row-major place `output`, in row-major order.
void find_taps(std::span<const WindowAxis> axes, std::int64_t output, std::vector<Tap>& taps);

/// How many taps of that window fall on the input or on its declared padding.
std::int64_t count_padded_taps(std::span<const WindowAxis> axes, std::int64_t output);

}  // namespace samebit::ops
