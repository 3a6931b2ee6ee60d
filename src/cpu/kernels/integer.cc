#include "cpu/kernels/integer.h"

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const IntegerKernels* integer_kernels() {
  static const IntegerKernels kernels{};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
