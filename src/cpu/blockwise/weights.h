// MatMulNBits' weights, scales and zero points, packed as the panels that its kernels read.
// BlockwisePanel in kernels.h describes the layout.
#pragma once

#include <memory>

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

  BlockwisePanel operator[](Index index) const;

  void unpack_weights(Tensor& weights) const;
  void unpack_scales(Tensor& scales) const;

 private:
  /// Restores a tensor that has `bytes` bytes in each block of a column, from line `first_line` on.
  void unpack(Index first_line, Index bytes, Tensor& tensor) const;

  Format format_;
  Index width_;
  Index count_;
  bool has_float_zero_points_;
  /// The lines in one panel.
  Index block_lines_;
  Index zero_point_lines_;
  std::shared_ptr<Word> words_;
};

}  // namespace samebit::cpu
