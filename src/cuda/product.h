// Launches the kernels of kernels/product.cu, for matrix products and convolutions of floats and of
// bytes. It picks the tile, and splits the depth if there are too few tiles to fill the GPU.
#pragma once

#include "cuda/chain.h"
#include "ops/core/window.h"

namespace samebit::cuda {

class Product : public Call<ProductArguments> {
 public:
  enum class Kind : std::uint8_t { kFloats, kConvolution, kBytes };

  /// The caller then fills in the operands. For bytes, `term_count` is in words of four.
  Product(const Gpu& gpu, Kind kind, const Shape& batch_shape, Index row_count, Index term_count,
          Index column_count);

  /// Emits the product, with `chain` as its tail.
  void emit_into(Binder& binder, const char* name, const Chain& chain, const Chain::Result& result);

  /// The result is left in scratch memory, as [parts, batch, rows, columns].
  Address emit_into_scratch(Binder& binder, const char* name, Index parts = 1);

 private:
  Index size() const { return Index{matrices.value} * rows * columns; }
  Index blocks() const { return Index{matrices.value} * tiles_down.value * tiles_across.value; }
  double flops() const;
  void choose_tile(int side);

  const Gpu& gpu_;
  Kind kind_;
  Entry<ProductArguments> entry_{};
};

/// For up to two spatial axes.
Image image_of(std::span<const ops::WindowAxis> axes, Index channels);

/// The memory orders of an image, and of a convolution's weights: by term, then filter.
Order channels_last_order(std::size_t rank);
Order term_order(std::size_t rank);

}  // namespace samebit::cuda
