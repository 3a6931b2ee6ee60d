#include "cpu/kernels/image.h"

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const ImageKernels* image_kernels() {
  static const ImageKernels kernels{};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
