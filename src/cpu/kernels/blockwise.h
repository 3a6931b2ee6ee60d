// Products with weights that are quantized in blocks.
#pragma once

#include "cpu/kernels/kernels.h"

namespace samebit::cpu {

struct BlockwiseKernels {};

}  // namespace samebit::cpu
