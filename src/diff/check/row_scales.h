// Rewrites dynamic quantization, which takes one scale from a whole batch, so that rows stay apart.
// In a product with a weight matrix, each row gets its own scale and zero point. In a convolution,
// an LSTM or a product of two activations, a scale would still span padding, so those work in
// float32.
#pragma once

#include "diff/check/editor.h"

namespace samebit::diagnose {

/// Whether it is a DynamicQuantizeMatMul, a DynamicQuantizeLSTM, or a DynamicQuantizeLinear that
/// only products read.
bool can_keep_rows_apart(const Site& site);

void give_rows_their_own_scales(const Site& site, Editor& editor);

}  // namespace samebit::diagnose
