// Convolution with a lane for each filter. Where a group has several channels or filters, each
// pixel is first spread into a row of filters for each channel of a group. Those rows then count as
// neighbouring pixels under a wider window, which puts the terms in the order of rule 2.

#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu/conv/conv.h"
#include "cpu/conv/kernels.h"

namespace samebit::cpu {
namespace {

/// For each run of one group's filters in a spread pixel, the input channel that it repeats.
std::vector<std::int32_t> spread_channels(const ConvLayout& layout) {
  std::vector<std::int32_t> sources;
  for (Index channel = 0; channel < layout.channels; ++channel) {
    for (Index group = 0; group < layout.groups; ++group) {
      sources.push_back(static_cast<std::int32_t>(group * layout.channels + channel));
    }
  }
  return sources;
}

Images spread_images(Images images, const ConvLayout& layout) {
  for (Index* length : {&images.x.input, &images.x.kernel, &images.x.stride, &images.x.pad_begin,
                        &images.x.pad_end}) {
    *length *= layout.channels;
  }
  images.channels = images.pixel_stride = layout.groups * layout.filters;
  return images;
}

class DepthwiseKernel {
 public:
  DepthwiseKernel(Binder& binder, BoundConv conv) : conv_(std::move(conv)) {
    const Images& images = conv_.images;
    if (conv_.layout.channels * conv_.layout.filters > 1) {
      sources_ = spread_channels(conv_.layout);
      input_pixels_ =
          conv_.pixels / (images.y.output * images.x.output) * images.y.input * images.x.input;
      spread_ = binder.scratch(input_pixels_ * spread_size() * sizeof(float));
    }
  }

  void operator()(const Frame& frame) const {
    Images images = spread_images(conv_.images, conv_.layout);
    images.data = sources_.empty() ? frame.at<float>(conv_.input) : spread(frame);
    const Epilogue epilogue = conv_.output.epilogue(frame);
    const auto* weights = reinterpret_cast<const float*>(conv_.weights);
    for_pixels(conv_.kernels, frame, conv_.output, conv_.pixels, images.channels,
               conv_.layout.taps * conv_.layout.channels, [&](Index first, Index count) {
                 conv_.kernels.image->convolve_depthwise(images, weights, epilogue, first, count,
                                                         frame.at<float>(conv_.output.address));
               });
  }

 private:
  Index spread_size() const { return std::ssize(sources_) * conv_.layout.filters; }

  /// With a constant count, the copies of a channel are one store.
  template <class Count>
  void spread_pixels(const Frame& frame, Index begin, Index end, Count filters) const {
    float* target = frame.at<float>(spread_) + begin * spread_size();
    for (Index pixel = begin; pixel < end; ++pixel) {
      const float* channels = frame.at<float>(conv_.input) + pixel * conv_.images.channels;
      for (const std::int32_t source : sources_) {
        target = std::fill_n(target, Index{filters}, float{channels[source]});
      }
    }
  }

  const float* spread(const Frame& frame) const {
    const double cost = 0.3 * static_cast<double>(spread_size());
    frame.threads.for_ranges(input_pixels_, cost, [&](Index begin, Index end, int /*worker*/) {
      switch (conv_.layout.filters) {
        case 1:
          return spread_pixels(frame, begin, end, std::integral_constant<Index, 1>());
        case 2:
          return spread_pixels(frame, begin, end, std::integral_constant<Index, 2>());
        case 4:
          return spread_pixels(frame, begin, end, std::integral_constant<Index, 4>());
        default:
          return spread_pixels(frame, begin, end, conv_.layout.filters);
      }
    });
    return frame.at<float>(spread_);
  }

  BoundConv conv_;
  /// Empty if each group has one channel and one filter.
  std::vector<std::int32_t> sources_;
  Index input_pixels_ = 0;
  Address spread_;
};

}  // namespace

ConvKernel conv_by_depthwise(Binder& binder, BoundConv conv) {
  return {"depthwise", DepthwiseKernel(binder, std::move(conv))};
}

}  // namespace samebit::cpu
