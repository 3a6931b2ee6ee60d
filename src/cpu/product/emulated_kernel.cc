// Kernels::multiply_floats, for a target that emulates fma.

#include "cpu/simd/emulated_product.h"

namespace samebit::cpu::SAMEBIT_TARGET {

void install_emulated_product([[maybe_unused]] Kernels& kernels) {
#if SAMEBIT_EMULATES_FMA
  kernels.multiply_floats = [](const ProductBlock& given) {
    const Epilogue epilogue = *given.epilogue;  // Copies, which stores cannot alias.
    const ProductBlock block = given;
    const auto weights = [&](Index column) -> Rows {
      const Index panel = column - column % (kPanelVectors * lanes());
      const Index vectors = least(kPanelVectors, (block.columns - panel + lanes() - 1) / lanes());
      return {reinterpret_cast<const float*>(block.b) + panel * block.depth + (column - panel),
              vectors * lanes()};
    };
    const auto add_to_totals = [&](Index row, Index column, Index count,
                                   Floats sums) __attribute__((always_inline)) {
      float* totals = reinterpret_cast<float*>(block.c) + row * block.c_stride + column;
      sums = Lanes::add(block.is_first ? Lanes::splat(0) : load(totals, count), sums);
      if (block.is_last) {
        sums = finish(epilogue, block.first_row + row, block.first_column + column, count, sums);
      }
      store(sums, totals, count);
    };
    emulated::multiply({block.rows, block.columns, block.depth,
                        reinterpret_cast<const float*>(block.a), block.a_stride},
                       weights, add_to_totals);
  };
#endif
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
