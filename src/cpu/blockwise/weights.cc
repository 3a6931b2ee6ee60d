#include "cpu/blockwise/weights.h"

#include <algorithm>
#include <cstring>

#include "base/address.h"
#include "base/job.h"
#include "cpu/product/product.h"

namespace samebit::cpu {
namespace {

/// Keeps a block's integer sum within 32 bits.
constexpr Index kLargestBlock = 1 << 16;

bool are_floats(const Tensor* zero_points) {
  return zero_points != nullptr && zero_points->type() == ElementType::kFloat32;
}

/// Some columns of a tensor that holds one column after another.
struct Columns {
  const std::byte* data;
  Index stride;
  Index count;

  /// Writes `bytes` bytes of each column, from `offset` on, down lines of `width` words. It also
  /// prefetches as much of the next panel's columns, since so many streams defeat the hardware.
  void transpose(Index offset, Index bytes, Word* lines, Index width) const {
    prefetch_range(address_of(data) + (stride + offset) * count, bytes * count);
    for (Index byte = 0; byte < bytes; byte += kBytesPerWord, lines += width) {
      const std::byte* source = data + offset + byte;
      if (byte + kBytesPerWord <= bytes && count == width) {
#pragma GCC unroll 4
        for (Index column = 0; column < width; ++column) {
          std::memcpy(lines + column, source + column * stride, kBytesPerWord);
        }
        continue;
      }
      std::fill_n(lines, width, 0);
      for (Index column = 0; column < count; ++column) {
        std::memcpy(lines + column, source + column * stride,
                    std::min(kBytesPerWord, bytes - byte));
      }
    }
  }
};

}  // namespace

bool BlockwiseWeights::can_pack(const Format& format, const Tensor& weights, const Tensor& scales,
                                const Tensor* zero_points) {
  const auto has_in_each_column = [&](const Tensor& tensor, Index elements) {
    return tensor.size() % format.columns == 0 && tensor.size() / format.columns == elements;
  };
  return format.depth > 0 && format.columns > 0 && format.block_size <= kLargestBlock &&
         has_in_each_column(scales, format.blocks) &&
         has_in_each_column(weights, format.blocks * format.block_bytes()) &&
         (zero_points == nullptr ||
          has_in_each_column(*zero_points,
                             are_floats(zero_points) ? format.blocks : format.zero_point_bytes()));
}

BlockwiseWeights::BlockwiseWeights(const Kernels& kernels, const Format& format,
                                   const Tensor& weights, const Tensor& scales,
                                   const Tensor* zero_points)
    : format_(format),
      width_(kBlockwiseVectors * kernels.lanes),
      count_(divide_rounding_up(format.columns, width_)),
      has_float_zero_points_(are_floats(zero_points)),
      block_lines_(format.blocks * (1 + format.block_bytes() / kBytesPerWord)),
      zero_point_lines_(
          zero_points == nullptr
              ? 0
              : divide_rounding_up(static_cast<Index>(zero_points->byte_size()) / format.columns,
                                   kBytesPerWord)),
      words_(allocate_words(count_ * (zero_point_lines_ + block_lines_) * width_)) {
  Word* line = words_.get();
  for (Index first = 0; first < format.columns; first += width_) {
    check_stop();
    const auto columns_of = [&](const Tensor& tensor) {
      const Index stride = static_cast<Index>(tensor.byte_size()) / format.columns;
      return Columns{static_cast<const std::byte*>(tensor.data()) + first * stride, stride,
                     std::min(width_, format.columns - first)};
    };
    const auto append = [&](const Columns& columns, Index part, Index bytes) {
      columns.transpose(part * bytes, bytes, line, width_);
      line += divide_rounding_up(bytes, kBytesPerWord) * width_;
    };
    if (zero_points != nullptr) {
      const Columns points = columns_of(*zero_points);
      append(points, 0, points.stride);
    }
    const Columns scale_columns = columns_of(scales);
    const Columns weight_columns = columns_of(weights);
    for (Index block = 0; block < format.blocks; ++block) {
      append(scale_columns, block, sizeof(float));
      append(weight_columns, block, format.block_bytes());
    }
  }
}

BlockwisePanel BlockwiseWeights::operator[](Index index) const {
  const Word* start = words_.get() + index * (zero_point_lines_ + block_lines_) * width_;
  return {.depth = format_.depth,
          .block_size = format_.block_size,
          .first_column = index * width_,
          .columns = std::min(width_, format_.columns - index * width_),
          .blocks = start + zero_point_lines_ * width_,
          .zero_points = zero_point_lines_ == 0 ? nullptr : start,
          .has_float_zero_points = has_float_zero_points_};
}

void BlockwiseWeights::unpack_weights(Tensor& weights) const {
  unpack(1, format_.block_bytes(), weights);
}

void BlockwiseWeights::unpack_scales(Tensor& scales) const {
  unpack(0, sizeof(float), scales);
}

void BlockwiseWeights::unpack(Index first_line, Index bytes, Tensor& tensor) const {
  auto* target = static_cast<std::byte*>(tensor.data());
  for (Index column = 0; column < format_.columns; ++column) {
    check_stop();
    const Word* blocks = (*this)[column / width_].blocks + column % width_;
    for (Index block = 0; block < format_.blocks; ++block) {
      const Word* word = blocks + (block * (block_lines_ / format_.blocks) + first_line) * width_;
      for (Index byte = 0; byte < bytes;
           byte += kBytesPerWord, word += width_, target += kBytesPerWord) {
        std::memcpy(target, word, kBytesPerWord);
      }
    }
  }
}

}  // namespace samebit::cpu
