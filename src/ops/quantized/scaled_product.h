// The parts that define every product of 8-bit operands: float(exact integer sum) * (the product of
// the scales). QLinear operators and models with DequantizeLinear nodes share it, and so agree.
#pragma once

#include <string_view>

#include "ops/core/expansion.h"

namespace samebit::ops {

/// The zero point may be left out.
struct Quantized {
  ValueId value;
  ValueId scale;
  ValueId zero_point;
};

/// At most one of the two is given.
struct ProductBias {
  /// int32, added to the integer sum.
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

/// The value as a scalar. A run fails, saying `name`, unless it has one element.
ValueId add_one_number(PartBuilder& parts, ValueId value, std::string_view name);

}  // namespace samebit::ops
