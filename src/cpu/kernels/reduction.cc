#include "cpu/kernels/reduction.h"

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const ReductionKernels* reduction_kernels() {
  static const ReductionKernels kernels{};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
