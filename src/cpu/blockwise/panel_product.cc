#include "cpu/blockwise/panel_product.h"

#include <algorithm>

namespace samebit::cpu {

using numerics::kDotBlock;

void multiply_dequantized(const Kernels& kernels, const PanelKernels& panel_kernels,
                          const BlockwiseWeights& weights, const PanelRows& rows, Index begin,
                          Index end, float* scratch) {
  const Index depth = weights[begin].depth;
  for (Index term = 0; term < depth; term += kDotBlock) {
    const Index terms = std::min(kDotBlock, depth - term);
    for (Index index = begin; index < end; ++index) {
      const BlockwisePanel panel = weights[index];
      panel_kernels.dequantize(panel, term, terms, scratch);
      kernels.multiply_floats(
          {.rows = rows.count,
           .columns = panel.columns,
           .depth = terms,
           .a = rows.a + rows.first * rows.a_stride + term,
           .a_stride = rows.a_stride,
           .b = reinterpret_cast<const Word*>(scratch),
           .c = reinterpret_cast<Word*>(rows.c) + rows.first * rows.c_stride + panel.first_column,
           .c_stride = rows.c_stride,
           .is_first = term == 0,
           .is_last = term + terms == depth,
           .first_row = rows.first,
           .first_column = panel.first_column,
           .epilogue = rows.epilogue});
    }
  }
}

}  // namespace samebit::cpu
