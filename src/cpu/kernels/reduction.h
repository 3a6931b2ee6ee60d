// Reductions.
#pragma once

#include "cpu/kernels/kernels.h"

namespace samebit::cpu {

struct ReductionKernels {};

}  // namespace samebit::cpu
