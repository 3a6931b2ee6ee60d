#include "cpu/conv/kernel_parts.h"

namespace samebit::cpu::SAMEBIT_TARGET {

const ImageKernels* image_kernels() {
  static constexpr ImageKernels kKernels{
      convolve_depthwise, pool, add_taps, transform_weights, transform_input, transform_output};
  return &kKernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
