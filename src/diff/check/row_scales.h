// Rewrites dynamic quantization, which takes one scale from a whole batch, so that rows stay apart.
// In a product with a weight matrix, each row gets its own scale and zero point. In a convolution,
// an LSTM or a product of two activations, a scale would still span padding, so those work in
// float32.
#pragma once

#include "diff/check/editor.h"

namespace samebit::diagnose {

/// The site is a DynamicQuantizeLinear, a DynamicQuantizeMatMul or a DynamicQuantizeLSTM.
void give_rows_their_own_scales(const Site& site, Editor& editor);

}  // namespace samebit::diagnose
