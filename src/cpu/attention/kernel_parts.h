// The files that fill the table of attention kernels.
#pragma once

#include "cpu/attention/kernels.h"
#include "cpu/simd/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_softmax(AttentionKernels& kernels);
void install_heads(AttentionKernels& kernels);

}  // namespace samebit::cpu::SAMEBIT_TARGET
