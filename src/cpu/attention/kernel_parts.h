// Declares how softmax_kernel.cc and heads_kernel.cc add their functions to one target's
// AttentionKernels, which product_kernel.cc puts together.
#pragma once

#include "cpu/attention/kernels.h"
#include "cpu/simd/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_softmax(AttentionKernels& kernels);
void install_heads(AttentionKernels& kernels);

}  // namespace samebit::cpu::SAMEBIT_TARGET
