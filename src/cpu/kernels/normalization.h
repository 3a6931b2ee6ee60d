// Normalisation of rows.
#pragma once

#include "cpu/kernels/kernels.h"

namespace samebit::cpu {

struct NormalizationKernels {};

}  // namespace samebit::cpu
