// MatMulNBits' weights, scales and zero points, packed as the panels that its kernels read.
// BlockwisePanel in kernels.h describes the layout.
#pragma once

#include <memory>
#include <utility>

#include "cpu/blockwise/kernels.h"
#include "ops/quantized/matmul_nbits.h"

namespace samebit::cpu {

class BlockwiseWeights {
 public:
  using Format = ops::MatMulNBits::Format;

  /// Whether the format is not empty and the tensors have its sizes. `zero_points` may be null.
  static bool can_pack(const Format& format, const Tensor& weights, const Tensor& scales,
                       const Tensor* zero_points);

  /// The tensors may be misaligned.
  BlockwiseWeights(const Kernels& kernels, const Format& format, const Tensor& weights,
                   const Tensor& scales, const Tensor* zero_points);

  Index count() const { return count_; }
  /// The columns of a full panel.
  Index width() const { return width_; }
  bool has_float_zero_points() const { return has_float_zero_points_; }

  /// The address at which the panels before this one end.
  std::uintptr_t start_of(Index index) const;
  BlockwisePanel operator[](Index index) const;

  void unpack_weights(Tensor& weights) const;
  void unpack_scales(Tensor& scales) const;

 private:
  Index scale_words() const { return has_short_scales_ ? width_ / 2 : width_; }
  Index panel_words() const { return zero_point_lines_ * width_ + format_.blocks * block_words_; }
  /// Where a column's short scale lies among a block's: the word, and the bits below it there.
  std::pair<Index, unsigned> short_scale_place(Index column) const;
  /// Turns a line of scales into half a line of short ones, where it lies.
  void shorten_scales(Word* line) const;

  Format format_;
  Index width_;
  Index count_;
  bool has_float_zero_points_;
  bool has_short_scales_;
  /// Within one panel.
  Index block_words_;
  Index zero_point_lines_;
  std::shared_ptr<Word> words_;
};

}  // namespace samebit::cpu
