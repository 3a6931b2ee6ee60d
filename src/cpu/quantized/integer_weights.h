// The constant weights of MatMulInteger and ConvInteger, packed into panels of signed bytes, with
// the column sums and zero points that correct a product's sums.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/memory.h"
#include "cpu/quantized/kernels.h"
#include "samebit/tensor.h"

namespace samebit::cpu {

/// The sizes of a product, and where its weights lie. A matrix has one group and one tap.
struct FilterLayout {
  Index groups;
  /// Both counts are per group.
  Index columns;
  Index channels;
  Index taps;
  /// How many taps lie end to end in the input, so that a word can reach from one into the next.
  Index adjacent_taps;
  /// Strides in the model's weights, where taps are 1 apart.
  Index column_stride;
  Index channel_stride;

  bool is_depthwise() const { return groups > 1 && columns == 1 && channels == 1; }
  /// The bytes of adjacent taps, which are padded to whole words.
  Index segment() const { return adjacent_taps * channels; }
  Index segment_words() const { return divide_rounding_up(segment(), kBytesPerWord); }
  /// In words.
  Index depth() const { return taps / adjacent_taps * segment_words(); }
};

class IntegerWeights {
 public:
  IntegerWeights() = default;
  /// `zero_points` is null, one number, or one for each column.
  IntegerWeights(const Kernels& kernels, const FilterLayout& layout, const Tensor& weights,
                 const Tensor* zero_points);

  /// Restores the model's weights. Not for depthwise ones.
  void unpack(Tensor& weights) const;

  const FilterLayout& layout() const { return layout_; }

  /// Patches::offsets, for an image whose taps lie at these offsets.
  std::vector<Index> piece_offsets(std::span<const Index> tap_offsets) const;

  /// As in SumOffsets.
  const std::int32_t* column_sums() const { return column_sums_.data(); }
  const std::int32_t* column_zeros() const {
    return column_zeros_.empty() ? nullptr : column_zeros_.data();
  }

  /// The size of Patches::peaks.
  Index bounds_size() const;
  void find_peaks(const Patches& patches, Index rows, std::uint8_t* peaks) const;

  /// Adds the products for a region, which lies within one group unless the weights are depthwise.
  void add_products(const Patches& patches, const SumRegion& region) const;
  /// Sums each row's bytes, which column zero points need. Uses the region's sums as scratch.
  void sum_rows(const Patches& patches, const SumRegion& region, std::int32_t* row_sums) const;

 private:
  void pack_depthwise(const std::uint8_t* source, std::uint8_t flip);
  void pack_panels(const Kernels& kernels, const std::uint8_t* source, std::uint8_t flip);

  const IntegerKernels* kernels_ = nullptr;
  Index lanes_ = 0;
  Index panel_width_ = 0;
  FilterLayout layout_{};
  /// The panels' words, and then their limits.
  std::shared_ptr<std::byte> words_;
  /// In order of group. With column zero points, a last panel of ones follows, for sum_rows().
  std::vector<Panel> panels_;
  std::vector<std::int32_t> column_sums_;
  std::vector<std::int32_t> column_zeros_;
};

}  // namespace samebit::cpu
