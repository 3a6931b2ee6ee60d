// The cells of recurrent layers.
#pragma once

#include "cpu/kernels/kernels.h"

namespace samebit::cpu {

struct RecurrentKernels {};

}  // namespace samebit::cpu
