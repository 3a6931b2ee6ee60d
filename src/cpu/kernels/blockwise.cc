#include "cpu/kernels/blockwise.h"

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const BlockwiseKernels* blockwise_kernels() {
  static const BlockwiseKernels kernels{};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
