// The nodes after an integer product that are applied while its sums are in the cache: an int32
// bias, a Cast, and then either a float chain or a scale, a bias and a quantizer.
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
  BoundOutput target;
  Index columns;
  Quantization quantization{};

  void store(const IntegerKernels& kernels, const Frame& frame, const SumRegion& region) const;
};

class IntegerTail {
 public:
  /// Follows the last of `nodes`, and adds to them. That product's result has `columns` columns,
  /// along the axis that `spatial_rank` others follow.
  IntegerTail(const Claimer& claimer, std::vector<NodeId>& nodes, Index columns,
              std::size_t spatial_rank);

  /// SumOffsets::bias.
  const std::int32_t* integer_bias() const { return integer_bias_.data(); }

  /// Comes before the product's kernel is emitted.
  RegionOutput bind_output(Binder& binder) const;
  /// Comes after, and emits whatever that output left undone.
  void bind_rest(Binder& binder, const RegionOutput& output) const;

 private:
  struct Requantization {
    /// From the Cast on.
    std::vector<NodeId> nodes;
    ValueId scale;
    /// May be kNoValue.
    ValueId bias;
    ValueId output;
    Quantization quantization;
  };

  static std::optional<Requantization> find_requantization(const Claimer& claimer, NodeId cast);

  /// Whether a tensor of this shape is one number, or one for each column.
  bool is_by_column(const Shape& shape) const;
  bool take_integer_bias(const Claimer& claimer, NodeId add);

  const LoweredGraph& graph_;
  Index columns_;
  std::size_t spatial_rank_;
  std::vector<std::int32_t> integer_bias_;
  /// The sums, with their bias. With a chain, once they are cast.
  ValueId result_;
  /// At most one of these two.
  std::optional<Chain> chain_;
  std::optional<Requantization> requantization_;
};

}  // namespace samebit::cpu
