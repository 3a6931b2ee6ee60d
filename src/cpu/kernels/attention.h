// Softmax and attention.
#pragma once

#include "cpu/kernels/kernels.h"

namespace samebit::cpu {

struct AttentionKernels {};

}  // namespace samebit::cpu
