// Applies the nodes after an integer product while its sums are in the cache: an int32 bias, a
// Cast, and then either an elementwise tail, or a scale, a bias and a quantization.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/elementwise/chain.h"
#include "cpu/quantized/quantized.h"

namespace samebit::cpu {

/// Where a product's sums are stored, and as what.
struct RegionOutput {
  enum class Kind : std::uint8_t { kSums, kFloats, kBytes };

  Kind kind;
  /// For kBytes, only the address, scale and bias of this are used.
  FusedOutput target;
  Index columns;
  Quantization quantization{};

  void store(const IntegerKernels& kernels, const Frame& frame, const SumRegion& region) const;
};

class IntegerTail {
 public:
  /// Makes the tail of the product that ends `nodes`, and appends the nodes that it takes. The
  /// product has `columns` columns, along the axis that comes before its last `spatial_rank` axes.
  IntegerTail(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes,
              Index columns, std::size_t spatial_rank);

  /// SumOffsets::bias.
  const std::int32_t* integer_bias() const { return integer_bias_.data(); }

  /// Call this before emitting the product's kernel.
  RegionOutput bind_output(Binder& binder) const;
  /// Call this afterwards. It emits kernels for the nodes that `output` does not cover.
  void bind_rest(Binder& binder, const RegionOutput& output) const;

 private:
  /// Whether a tensor of this shape is one number, or one for each column.
  bool is_by_column(const Shape& shape) const;

  const LoweredGraph& graph_;
  Index columns_;
  std::size_t spatial_rank_;
  std::vector<std::int32_t> integer_bias_;
  IntegerProductTail found_;
  /// Present if the sums become floats, and are not quantized again.
  std::optional<Chain> chain_;
};

}  // namespace samebit::cpu
