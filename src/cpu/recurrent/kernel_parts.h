// The kernels of state_kernel.cc, for the table that cell_kernel.cc fills.
#pragma once

#include "cpu/recurrent/kernels.h"
#include "cpu/simd/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void follow_tokens(const StateBand& band);
void convolve_causally(const CausalWindow& source);

}  // namespace samebit::cpu::SAMEBIT_TARGET
