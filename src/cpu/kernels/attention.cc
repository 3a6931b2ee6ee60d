#include "cpu/kernels/attention.h"

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const AttentionKernels* attention_kernels() {
  static const AttentionKernels kernels{};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
