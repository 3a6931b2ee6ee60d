#include "cpu/kernels/recurrent.h"

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const RecurrentKernels* recurrent_kernels() {
  static const RecurrentKernels kernels{};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
