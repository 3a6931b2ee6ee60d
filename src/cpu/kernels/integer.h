// Products of 8-bit integers, and conversions to and from them.
#pragma once

#include "cpu/kernels/kernels.h"

namespace samebit::cpu {

struct IntegerKernels {};

}  // namespace samebit::cpu
