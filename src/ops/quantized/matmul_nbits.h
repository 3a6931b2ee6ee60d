// MatMulNBits: a product with weights of 2, 4 or 8 bits, which have a scale and a zero point for
// each block of terms in each column.
#pragma once

#include <cstdint>

#include "ops/core/operator.h"

namespace samebit::ops {

/// Reads number `index` from bytes that pack numbers of `bits` bits each, lowest bits first.
inline int unpack_bits(const std::uint8_t* bytes, std::int64_t index, std::int64_t bits) {
  const auto bit = static_cast<std::uint64_t>(index * bits);
  return (bytes[bit / 8] >> (bit % 8)) & ((1 << bits) - 1);
}

/// The attribute 'bits', which is 2, 4 or 8.
std::int64_t read_bits(Setup& setup);

/// Throws unless the attribute 'block_size' is a power of two, and at least 16.
void expect_block_size(std::int64_t block_size);

/// MatMul with the weights (q - zero_point) * scale, and then the bias. If quantizes_activations(),
/// the dot product has instead one term for each block, as docs/numerics.md describes.
class MatMulNBits : public Operator {
 public:
  enum Input : std::uint8_t { kA, kWeights, kScales, kZeroPoints, kBlockIndices, kBias };

  struct Format {
    std::int64_t depth;
    std::int64_t columns;
    std::int64_t bits;
    std::int64_t block_size;
    /// The number of blocks in one column. The last may be short, and is stored at full length.
    std::int64_t blocks;

    std::int64_t block_bytes() const { return block_size / 8 * bits; }
    /// The size of one column's packed zero points.
    std::int64_t zero_point_bytes() const { return (blocks * bits + 7) / 8; }
  };

  explicit MatMulNBits(Setup& setup);
  /// For a definition that contains such a product. Its zero points are integers.
  MatMulNBits(const Format& format, bool quantizes_activations)
      : format_(format),
        has_float_zero_points_(false),
        quantizes_activations_(quantizes_activations) {}
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  const Format& format() const { return format_; }
  bool quantizes_activations() const { return quantizes_activations_; }

 private:
  Format format_;
  bool has_float_zero_points_;
  bool quantizes_activations_;
};

}  // namespace samebit::ops
