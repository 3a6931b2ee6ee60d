// The pass of lowering that makes a MatMul, Gemm or Conv of dequantized 8-bit operands an exact
// integer product. It changes bits, so docs/numerics.md says exactly which nodes it takes.
#pragma once

#include "lower/lower.h"

namespace samebit {

/// The DequantizeLinear nodes stay, and run if anything else wants their results.
void lower_integer_products(LoweredGraph& graph, const ops::Registry& registry);

}  // namespace samebit
