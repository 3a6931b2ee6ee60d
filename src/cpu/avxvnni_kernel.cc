// The table of the avxvnni target, for CPUs that have VNNI's instructions but not AVX-512. Those
// serve only products of bytes, so every other kernel is avx2's. Both lay out weights alike.

#include "cpu/blockwise/kernel_parts.h"
#include "cpu/simd/bytes.h"

namespace samebit::cpu::avx2 {
Kernels make_kernels();
}  // namespace samebit::cpu::avx2

namespace samebit::cpu::SAMEBIT_TARGET {

// Declared in cpu/target.cc, which calls it only on a CPU that has this target's instructions.
Kernels make_kernels() {
  Kernels kernels = avx2::make_kernels();
  static const IntegerKernels integer = [&] {
    IntegerKernels table = *kernels.integer;
    table.planned = nullptr;
    install_integer_product(table);
    return table;
  }();
  static const BlockwiseKernels blockwise = [&] {
    BlockwiseKernels table = *kernels.blockwise;
    install_quantized_panels(table);
    install_unpacked_panels(table);
    return table;
  }();
  kernels.integer = &integer;
  kernels.blockwise = &blockwise;
  return kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
