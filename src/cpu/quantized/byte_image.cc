#include "cpu/quantized/byte_image.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/quantized/quantized.h"
#include "fuse/layout.h"

namespace samebit::cpu {

ByteImage::ByteImage(Binder& binder, ValueId value, ElementType type,
                     std::span<const ops::WindowAxis> axes, bool reads_beyond_pixels)
    : shape_(binder.shape(value)), flip_(flip_of(type)), grid_(shape_) {
  const std::size_t channel_axis = shape_.rank() - axes.size() - 1;
  Shape padded = shape_;
  for (std::size_t place = channel_axis + 1; const ops::WindowAxis& axis : axes) {
    const Index reach = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
    padded[place++] = std::max(axis.pad_begin + axis.input, reach);
  }
  size_ = padded.element_count();
  strides_ = rows_along(padded, channel_axis, channel_axis + 1).strides;

  steps_ = strides_;
  grid_[channel_axis] = 1;
  for (std::size_t place = channel_axis + 1; const ops::WindowAxis& axis : axes) {
    const Index stride = strides_[place];
    start_ += axis.pad_begin * stride;
    grid_[place] = axis.output;
    steps_[place++] = axis.output == 1 ? 0 : axis.stride * stride;
    for (const Index offset : std::exchange(tap_offsets_, {})) {
      for (Index tap = 0; tap < axis.kernel; ++tap) {
        tap_offsets_.push_back(offset + tap * axis.dilation * stride);
      }
    }
  }
  merge_axes(grid_, std::span(&steps_, 1));

  if (padded == shape_ && flip_ == 0 && !reads_beyond_pixels) {
    source_ = binder.read(value, strides_);
  } else {
    source_strides_ = binder.strides(value);
    source_ = binder.read(value);
    copy_ = binder.scratch(size_ + kMostVectorBytes);
  }
}

const std::uint8_t* ByteImage::prepare(const Frame& frame, std::uint8_t padding) const {
  auto* image = frame.at<std::uint8_t>(copy_);
  if (image == nullptr) {
    return frame.at<std::uint8_t>(source_);
  }
  constexpr double kCost = 0.03;
  if (size_ > shape_.element_count()) {
    frame.threads.for_ranges(size_, kCost, [&](Index begin, Index end, int) {
      std::memset(image + begin, padding ^ flip_, end - begin);
    });
  }
  std::memset(image + size_, 0, kMostVectorBytes);
  copy_strided(ElementType::kUInt8, shape_, frame.at<std::uint8_t>(source_), source_strides_,
               image + start_, strides_, frame.threads);
  if (flip_ != 0) {
    frame.threads.for_ranges(size_, kCost, [image](Index begin, Index end, int) {
      std::for_each(image + begin, image + end, [](std::uint8_t& byte) { byte ^= kTopBit; });
    });
  }
  return image;
}

void ByteImage::locate(const std::uint8_t* image, Index first, Index count,
                       const std::uint8_t** origins) const {
  const Index step = steps_.back();
  for (Index done = 0; done < count;) {
    const std::uint8_t* line = image + offset_of(first + done, grid_, steps_);
    const Index length = std::min(count - done, grid_.back() - (first + done) % grid_.back());
    for (Index index = 0; index < length; ++index) {
      origins[done++] = line + index * step;
    }
  }
}

bool has_modest_padding(const Node& node, const Shape& kernel) {
  constexpr double kMostPixels = 1 << 16;
  const auto entry = [&](const char* name, std::size_t index, Index otherwise) {
    const Ints list = node.attributes.find<Ints>(name).value_or(Ints());
    return static_cast<double>(index < list.size() ? list[index] : otherwise);
  };
  // Automatic padding, and the overhang of ceil mode, are less than a window.
  double pixels = 1;
  for (std::size_t axis = 0; axis < kernel.rank(); ++axis) {
    pixels *= 1 + entry("pads", axis, 0) + entry("pads", axis + kernel.rank(), 0) +
              (static_cast<double>(kernel[axis]) - 1) * entry("dilations", axis, 1);
  }
  return pixels <= kMostPixels;
}

}  // namespace samebit::cpu
