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
  /// For bytes, only its address, scale and bias count.
  FusedOutput target;
  Index columns;
  Quantization quantization{};

  void store(const IntegerKernels& kernels, const Frame& frame, const SumRegion& region) const;
};

class IntegerTail {
 public:
  /// Follows the last of `nodes`, and adds to them. That product's result has `columns` columns,
  /// along the axis that `spatial_rank` others follow.
  IntegerTail(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes,
              Index columns, std::size_t spatial_rank);

  /// SumOffsets::bias.
  const std::int32_t* integer_bias() const { return integer_bias_.data(); }

  /// Comes before the product's kernel is emitted.
  RegionOutput bind_output(Binder& binder) const;
  /// Comes after, and emits whatever that output left undone.
  void bind_rest(Binder& binder, const RegionOutput& output) const;

 private:
  /// Whether a tensor of this shape is one number, or one for each column.
  bool is_by_column(const Shape& shape) const;

  const LoweredGraph& graph_;
  Index columns_;
  std::size_t spatial_rank_;
  std::vector<std::int32_t> integer_bias_;
  IntegerProductTail found_;
  /// Is there if the sums become floats, and are not quantized again.
  std::optional<Chain> chain_;
};

}  // namespace samebit::cpu
