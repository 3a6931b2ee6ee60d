#include "cpu/blockwise/weights.h"

#include <algorithm>
#include <cstring>

#include "base/address.h"
#include "base/stoppable.h"
#include "cpu/product/product.h"

namespace samebit::cpu {
namespace {

/// Keeps a block's integer sum within 32 bits.
constexpr Index kLargestBlock = 1 << 16;

bool are_floats(const Tensor* zero_points) {
  return zero_points != nullptr && zero_points->type() == ElementType::kFloat32;
}

/// Whether every scale is a bfloat16. So they are if the weights were, before they were quantized
/// symmetrically. A token then reads a tenth less.
bool are_short(const Tensor& scales) {
  for (const Index index : stoppable(scales.size())) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, static_cast<const std::byte*>(scales.data()) + index * sizeof(bits),
                sizeof(bits));
    if ((bits & 0xFFFFU) != 0) {
      return false;
    }
  }
  return true;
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
      has_short_scales_(are_short(scales)),
      block_words_(scale_words() + format.block_bytes() / kBytesPerWord * width_),
      zero_point_lines_(
          zero_points == nullptr
              ? 0
              : divide_rounding_up(static_cast<Index>(zero_points->byte_size()) / format.columns,
                                   kBytesPerWord)),
      words_(allocate_words(count_ * panel_words())) {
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
      scale_columns.transpose(block * Index{sizeof(float)}, sizeof(float), line, width_);
      if (has_short_scales_) {
        shorten_scales(line);
      }
      line += scale_words();
      append(weight_columns, block, format.block_bytes());
    }
  }
}

std::pair<Index, unsigned> BlockwiseWeights::short_scale_place(Index column) const {
  const Index lanes = width_ / kBlockwiseVectors;
  const Index vector = column / lanes;
  return {vector / 2 * lanes + column % lanes, vector % 2 * 16};
}

void BlockwiseWeights::shorten_scales(Word* line) const {
  const Index lanes = width_ / kBlockwiseVectors;
  for (Index pair = 0; pair < kBlockwiseVectors / 2; ++pair) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const Word* const low = line + 2 * pair * lanes + lane;
      line[pair * lanes + lane] =
          low[lanes] | static_cast<Word>(static_cast<std::uint32_t>(*low) >> 16U);
    }
  }
}

std::uintptr_t BlockwiseWeights::start_of(Index index) const {
  return address_of(words_.get() + index * panel_words());
}

BlockwisePanel BlockwiseWeights::operator[](Index index) const {
  const Word* start = words_.get() + index * panel_words();
  return {.depth = format_.depth,
          .block_size = format_.block_size,
          .first_column = index * width_,
          .columns = std::min(width_, format_.columns - index * width_),
          .blocks = start + zero_point_lines_ * width_,
          .has_short_scales = has_short_scales_,
          .zero_points = zero_point_lines_ == 0 ? nullptr : start,
          .has_float_zero_points = has_float_zero_points_};
}

void BlockwiseWeights::unpack_weights(Tensor& weights) const {
  auto* target = static_cast<std::byte*>(weights.data());
  for (Index column = 0; column < format_.columns; ++column) {
    check_stop();
    const Word* const blocks = (*this)[column / width_].blocks + scale_words() + column % width_;
    for (Index block = 0; block < format_.blocks; ++block) {
      for (Index line = 0; line < format_.block_bytes() / kBytesPerWord; ++line) {
        std::memcpy(target, blocks + block * block_words_ + line * width_, kBytesPerWord);
        target += kBytesPerWord;
      }
    }
  }
}

void BlockwiseWeights::unpack_scales(Tensor& scales) const {
  auto* target = static_cast<std::byte*>(scales.data());
  for (Index column = 0; column < format_.columns; ++column) {
    check_stop();
    const Word* const blocks = (*this)[column / width_].blocks;
    const auto [word, shift] =
        has_short_scales_ ? short_scale_place(column % width_) : std::pair(column % width_, 0U);
    for (Index block = 0; block < format_.blocks; ++block) {
      auto bits = static_cast<std::uint32_t>(blocks[block * block_words_ + word]);
      bits = has_short_scales_ ? bits >> shift << 16U : bits;
      std::memcpy(target, &bits, sizeof(bits));
      target += sizeof(bits);
    }
  }
}

}  // namespace samebit::cpu
