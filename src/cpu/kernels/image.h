// Kernels on channels-last images.
#pragma once

#include "cpu/kernels/kernels.h"

namespace samebit::cpu {

struct ImageKernels {};

}  // namespace samebit::cpu
