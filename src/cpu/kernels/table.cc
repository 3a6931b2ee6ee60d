#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {

// Declared in cpu/target.cc, which calls it only on a CPU that has this target's instructions.
Kernels make_kernels() {
  Kernels kernels{};
  kernels.lanes = lanes();
  kernels.tile_rows = kTileRows;
  kernels.panel_width = kPanelVectors * lanes();
  kernels.terms_per_word = kTermsPerWord;
  install_product(kernels);
  install_packing(kernels);
  install_window(kernels);
  install_elementwise(kernels);
  install_rows(kernels);
  return kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
