#include "cpu/kernels/normalization.h"

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const NormalizationKernels* normalization_kernels() {
  static const NormalizationKernels kernels{};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
