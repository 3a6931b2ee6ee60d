// Expands a product of 8-bit operands into float(exact integer sum) * (the product of the scales).
// QLinear operators and products of DequantizeLinear nodes both lower to this, and so agree.
#pragma once

#include <string_view>

#include "ops/core/expansion.h"

namespace samebit::ops {

/// A quantized operand. The zero point may be kNoValue.
struct Quantized {
  ValueId value;
  ValueId scale;
  ValueId zero_point;
};

/// Whether adding it to a 32-bit sum could overflow. Quantizers give a filter whose weights are all
/// nearly 0 so small a scale that its bias only just fits.
inline bool is_huge_bias(std::int32_t bias) {
  constexpr std::int32_t kLeastHuge = 15 << 27;
  return bias >= kLeastHuge || bias <= -kLeastHuge;
}

/// At most one of the two is given.
struct ProductBias {
  /// int32, added to the integer sum. The huge elements of a weight are scaled and added
  /// afterwards.
  ValueId joined = kNoValue;
  /// float32, added last.
  ValueId addend = kNoValue;
};

struct MatMulOptions {
  /// The operands must have the ranks that expect_gemm_ranks allows.
  bool is_gemm = false;
  bool takes_any_rank = false;
  bool transposes_a = false;
  bool transposes_b = false;
  /// Multiplies the scaled sum.
  float alpha = 1;
  ProductBias bias;
};

/// Scales and zero points take the shapes that MatMulInteger's zero points do.
ValueId add_scaled_matmul(PartBuilder& parts, const Quantized& a, const Quantized& b,
                          const MatMulOptions& options);

/// `x` has one scale, and `w` one in all or one for each filter. Of `attributes`, Conv's are used.
ValueId add_scaled_conv(PartBuilder& parts, const Quantized& x, const Quantized& w,
                        const ProductBias& bias, const Attributes& attributes);

/// Reshapes `value` to a scalar. A run fails, saying `name`, unless `value` has one element.
ValueId add_one_number(PartBuilder& parts, ValueId value, std::string_view name);

}  // namespace samebit::ops
