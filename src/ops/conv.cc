#include "ops/conv.h"

#include <span>

#include "numerics/dot.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

/// The weights with each filter's elements in the order of their terms: channels last.
Tensor in_term_order(const Tensor& weights, ThreadPool& threads) {
  const Shape& shape = weights.shape();
  Tensor ordered(weights.type(), shape);
  if (weights.size() > 0) {
    copy_strided(weights.type(), shape, weights.data(), row_major_strides(shape), ordered.data(),
                 channels_last_strides(shape), threads);
  }
  return ordered;
}

template <class T>
void convolve(Context& context, std::span<const WindowAxis> axes, std::int64_t groups) {
  const Tensor weights = in_term_order(context.input(1), context.threads());
  const Shape& output_shape = context.output(0).shape();
  const std::int64_t filters = weights.shape()[0];
  const std::int64_t group_filters = filters / groups;
  const std::int64_t group_channels = weights.shape()[1];
  const std::int64_t terms = weights.size() / filters;
  const std::int64_t input_size = channel_size(context.input(0).shape());
  const std::int64_t output_size = channel_size(output_shape);
  const T* input = context.input(0).elements<T>().data();
  const T* weight = weights.elements<T>().data();
  const T* bias = context.has_input(2) ? context.input(2).elements<T>().data() : nullptr;
  T* output = context.output(0).elements<T>().data();

  // A plane is one output channel of one image.
  const auto compute = [&](const Placement& window, std::int64_t begin, std::int64_t end) {
    std::vector<T> patch(terms);  // Padded taps stay zero.
    for (std::int64_t plane = begin; plane < end; ++plane) {
      if (plane == begin || plane % group_filters == 0) {
        const std::int64_t first_channel = plane / group_filters * group_channels;
        for (const Tap& tap : window.taps) {
          for (std::int64_t channel = 0; channel < group_channels; ++channel) {
            patch[tap.kernel * group_channels + channel] =
                input[(first_channel + channel) * input_size + tap.input];
          }
        }
      }
      const std::int64_t filter = plane % filters;
      const T total = numerics::dot(terms, patch.data(), 1, weight + filter * terms, 1);
      output[plane * output_size + window.output] = bias == nullptr ? total : total + bias[filter];
    }
  };
  for_each_window(axes, output_shape[0] * filters, 2 * static_cast<double>(group_channels),
                  context.threads(), compute);
}

}  // namespace

Conv::Conv(Setup& setup) : window_(setup, false), groups_(setup.integer("group", 1)) {
  if (groups_ < 1) {
    fail(ErrorCode::kInvalidModel, "attribute 'group' is {}, but must be positive", groups_);
  }
  setup.expect_inputs(2, 3);
  const ElementType type = setup.input(0, kFloatTypes);
  setup.input(1, {type});
  setup.optional_input(2, {type});
  setup.set_output(0, type);
}

std::vector<WindowAxis> Conv::window(const Shape& input, const Shape& weights) const {
  if (weights.rank() < 3) {
    fail(ErrorCode::kRunFailed,
         "the weights have shape {}, but need filters, channels and at least one more axis",
         weights);
  }
  const Shape kernel = weights.slice(2, weights.rank());
  if (window_.kernel_shape().rank() > 0 && window_.kernel_shape() != kernel) {
    fail(ErrorCode::kRunFailed, "attribute 'kernel_shape' is {}, but the weights have shape {}",
         window_.kernel_shape(), weights);
  }
  return window_.axes(input, kernel);
}

void Conv::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const Shape& weights = shapes.input(1);
  const std::vector<WindowAxis> axes = window(input, weights);
  if (input[1] % groups_ != 0 || input[1] / groups_ != weights[1]) {
    fail(ErrorCode::kRunFailed,
         "the input {} has {} channels, but the weights {} take {} per group, and 'group' is {}",
         input, input[1], weights, weights[1], groups_);
  }
  if (weights[0] % groups_ != 0) {
    fail(ErrorCode::kRunFailed, "the {} filters of the weights {} do not divide into {} groups",
         weights[0], weights, groups_);
  }
  if (shapes.has_input(2) && shapes.input(2) != Shape{weights[0]}) {
    fail(ErrorCode::kRunFailed, "the bias has shape {}, but the weights {} need [{}]",
         shapes.input(2), weights, weights[0]);
  }
  shapes.set_output(0, window_output_shape(input[0], weights[0], axes));
}

void Conv::run(Context& context) const {
  const Tensor& input = context.input(0);
  const std::vector<WindowAxis> axes = window(input.shape(), context.input(1).shape());
  dispatch_float(input.type(), [&]<class T>() { convolve<T>(context, axes, groups_); });
}

void register_conv(Registry& registry) {
  registry.add<Conv>("Conv");
}

}  // namespace samebit::ops
