// DeformConv: a convolution whose taps are moved by offsets, and read by linear interpolation.
// With offsets of zero it has Conv's bits.

#include <cstdint>
#include <span>
#include <vector>

#include "base/stoppable.h"
#include "numerics/dot.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"
#include "ops/core/window.h"
#include "ops/image/interpolation.h"

namespace samebit::ops {
namespace {

enum Input : std::uint8_t { kImage, kWeights, kOffsets, kBias, kMask };

/// Reads the values under one window, for all channels.
template <class T>
class PatchReader {
 public:
  PatchReader(const Context& context, std::span<const WindowAxis> axes, std::int64_t offset_groups)
      : axes_(axes),
        input_(elements_or_null<T>(context, kImage)),
        offsets_(elements_or_null<T>(context, kOffsets)),
        mask_(elements_or_null<T>(context, kMask)),
        offset_groups_(offset_groups),
        channels_(context.input(kImage).shape()[1]),
        input_size_(channel_size(context.input(kImage).shape())),
        taps_(channel_size(context.input(kWeights).shape())),
        windows_(channel_size(context.input(kOffsets).shape())),
        patch_(channels_ * taps_) {}

  /// The result is (channels, taps), and lasts until the next call.
  const T* read(std::int64_t image, std::int64_t window) {
    const std::int64_t group_channels = channels_ / offset_groups_;
    for (std::int64_t group = 0; group < offset_groups_; ++group) {
      for (std::int64_t tap = 0; tap < taps_; ++tap) {
        const std::int64_t row = (image * offset_groups_ + group) * taps_ + tap;
        locate(window, tap, offsets_ + row * std::ssize(axes_) * windows_ + window);
        for (std::int64_t channel = group * group_channels; channel < (group + 1) * group_channels;
             ++channel) {
          const T value = stencil_.apply(input_ + (image * channels_ + channel) * input_size_, 1);
          patch_[channel * taps_ + tap] =
              mask_ == nullptr ? value : value * mask_[row * windows_ + window];
        }
      }
    }
    return patch_.data();
  }

 private:
  void locate(std::int64_t window, std::int64_t tap, const T* offset) {
    stencil_.restart();
    std::int64_t later_windows = windows_;
    std::int64_t later_taps = taps_;
    for (std::int64_t index = 0; index < std::ssize(axes_); ++index) {
      const WindowAxis& axis = axes_[index];
      later_windows /= axis.output;
      later_taps /= axis.kernel;
      const std::int64_t unmoved = window / later_windows % axis.output * axis.stride +
                                   tap / later_taps % axis.kernel * axis.dilation - axis.pad_begin;
      stencil_.add_axis(axis.input, static_cast<double>(unmoved) + offset[index * windows_]);
    }
  }

  std::span<const WindowAxis> axes_;
  const T* input_;
  const T* offsets_;
  const T* mask_;
  std::int64_t offset_groups_;
  std::int64_t channels_;
  std::int64_t input_size_;
  std::int64_t taps_;
  std::int64_t windows_;
  std::vector<T> patch_;
  Stencil stencil_{Interpolation::kLinear, Stencil::Outside::kZeros};
};

class DeformConv : public Operator {
 public:
  explicit DeformConv(Setup& setup)
      : window_(setup, false),
        groups_(setup.integer_within("group", {.least = 1}, 1)),
        offset_groups_(setup.integer_within("offset_group", {.least = 1}, 1)) {
    setup.expect_inputs(3, 5);
    setup.set_output(0, setup.common_type(kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(kImage);
    const Shape& weights = shapes.input(kWeights);
    const std::vector<WindowAxis> axes = window(shapes);
    if (input[1] % groups_ != 0 || input[1] / groups_ != weights[1] || weights[0] % groups_ != 0 ||
        input[1] % offset_groups_ != 0) {
      fail(ErrorCode::kRunFailed,
           "the input {} and the weights {} do not divide into {} groups and {} offset groups",
           input, weights, groups_, offset_groups_);
    }
    const std::int64_t taps = Shape{offset_groups_, channel_size(weights)}.element_count();
    const std::int64_t offsets = Shape{taps, std::ssize(axes)}.element_count();
    expect_shape(shapes, kOffsets, window_output_shape(input[0], offsets, axes), "'offset'");
    expect_shape(shapes, kMask, window_output_shape(input[0], taps, axes), "'mask'");
    expect_shape(shapes, kBias, {weights[0]}, "'B'");
    shapes.set_output(0, window_output_shape(input[0], weights[0], axes));
  }

  void run(Context& context) const override {
    dispatch_float(context.input(kImage).type(), [&]<class T>() { convolve<T>(context); });
  }

 private:
  std::vector<WindowAxis> window(const Shapes& shapes) const {
    return window_.axes(shapes.input(kImage), window_.kernel_of(shapes.input(kWeights)));
  }

  template <class T>
  void convolve(Context& context) const {
    const std::vector<WindowAxis> axes = window(context.shapes());
    const Tensor& weights = context.input(kWeights);
    const Shape& shape = context.output(0).shape();
    const std::int64_t filters = shape[1];
    const std::int64_t windows = channel_size(shape);
    const std::int64_t taps = channel_size(weights.shape());
    const std::int64_t terms = weights.size() / filters;
    const T* bias = elements_or_null<T>(context, kBias);
    T* output = context.output(0).elements<T>().data();
    const auto compute = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      PatchReader<T> reader(context, axes, offset_groups_);
      for (std::int64_t index = begin; index < end; ++index) {
        const std::int64_t image = index / windows;
        const T* patch = reader.read(image, index % windows);
        for (const std::int64_t filter : stoppable(filters, terms)) {
          const T* x = patch + filter / (filters / groups_) * terms;
          const T* w = weights.elements<T>().data() + filter * terms;
          numerics::Dot<T> product;
          for (std::int64_t tap = 0; tap < taps; ++tap) {
            for (std::int64_t term = tap; term < terms; term += taps) {
              product.add_term(x[term], w[term]);
            }
          }
          output[(image * filters + filter) * windows + index % windows] =
              bias == nullptr ? product.total() : product.total() + bias[filter];
        }
      }
    };
    context.threads().for_ranges(shape[0] * windows, 4 * static_cast<double>(weights.size()),
                                 compute);
  }

  Window window_;
  std::int64_t groups_;
  std::int64_t offset_groups_;
};

}  // namespace

void register_deform_conv(Registry& registry) {
  registry.add<DeformConv>("DeformConv");
}

}  // namespace samebit::ops
