#include "ops/standard_operators.h"

// Calls the function with which the file of that name registers its operators.
#define SAMEBIT_REGISTER(file)     \
  void register_##file(Registry&); \
  register_##file(registry)

namespace samebit::ops {

Registry standard_operators() {
  Registry registry;
  // attention/
  SAMEBIT_REGISTER(attention);
  SAMEBIT_REGISTER(group_query_attention);
  SAMEBIT_REGISTER(linear_attention);
  SAMEBIT_REGISTER(multi_head_attention);
  SAMEBIT_REGISTER(rotary);
  SAMEBIT_REGISTER(self_attention);
  // control/
  SAMEBIT_REGISTER(if);
  SAMEBIT_REGISTER(loop);
  SAMEBIT_REGISTER(optional);
  SAMEBIT_REGISTER(scan);
  SAMEBIT_REGISTER(sequence);
  // conv/
  SAMEBIT_REGISTER(conv);
  SAMEBIT_REGISTER(conv_transpose);
  SAMEBIT_REGISTER(deform_conv);
  SAMEBIT_REGISTER(lp_pool);
  SAMEBIT_REGISTER(pool);
  // elementwise/
  SAMEBIT_REGISTER(activations);
  SAMEBIT_REGISTER(binary);
  SAMEBIT_REGISTER(bits);
  SAMEBIT_REGISTER(cast);
  SAMEBIT_REGISTER(compare);
  SAMEBIT_REGISTER(gated);
  SAMEBIT_REGISTER(logic);
  SAMEBIT_REGISTER(pow);
  SAMEBIT_REGISTER(unary);
  SAMEBIT_REGISTER(variadic);
  // image/
  SAMEBIT_REGISTER(grid_sample);
  SAMEBIT_REGISTER(non_max_suppression);
  SAMEBIT_REGISTER(resize);
  SAMEBIT_REGISTER(roi_pool);
  // indexing/
  SAMEBIT_REGISTER(gather);
  SAMEBIT_REGISTER(nonzero);
  SAMEBIT_REGISTER(one_hot);
  SAMEBIT_REGISTER(scatter);
  SAMEBIT_REGISTER(tensor_scatter);
  SAMEBIT_REGISTER(top_k);
  SAMEBIT_REGISTER(unique);
  // linear/
  SAMEBIT_REGISTER(det);
  SAMEBIT_REGISTER(einsum);
  SAMEBIT_REGISTER(fused_products);
  SAMEBIT_REGISTER(grouped_matmul);
  SAMEBIT_REGISTER(matmul);
  // ml/
  SAMEBIT_REGISTER(encoders);
  SAMEBIT_REGISTER(features);
  SAMEBIT_REGISTER(linear_models);
  SAMEBIT_REGISTER(svm);
  SAMEBIT_REGISTER(tree_ensemble);
  // movement/
  SAMEBIT_REGISTER(blocks);
  SAMEBIT_REGISTER(center_crop_pad);
  SAMEBIT_REGISTER(concat);
  SAMEBIT_REGISTER(constant);
  SAMEBIT_REGISTER(identity);
  SAMEBIT_REGISTER(pad);
  SAMEBIT_REGISTER(repeat);
  SAMEBIT_REGISTER(reshape);
  SAMEBIT_REGISTER(reverse_sequence);
  SAMEBIT_REGISTER(shape_of);
  SAMEBIT_REGISTER(slice);
  SAMEBIT_REGISTER(transpose);
  SAMEBIT_REGISTER(trilu);
  // normalization/
  SAMEBIT_REGISTER(channel_normalization);
  SAMEBIT_REGISTER(fused_normalization);
  SAMEBIT_REGISTER(normalization);
  // quantized/
  SAMEBIT_REGISTER(block_quantized);
  SAMEBIT_REGISTER(dequantize_packed);
  SAMEBIT_REGISTER(matmul_nbits);
  SAMEBIT_REGISTER(pack);
  SAMEBIT_REGISTER(qlinear);
  SAMEBIT_REGISTER(quantize);
  // random/
  SAMEBIT_REGISTER(dropout);
  SAMEBIT_REGISTER(random);
  // recurrent/
  SAMEBIT_REGISTER(gru);
  SAMEBIT_REGISTER(lstm);
  SAMEBIT_REGISTER(quantized_lstm);
  // reduce/
  SAMEBIT_REGISTER(cumulative);
  SAMEBIT_REGISTER(loss);
  SAMEBIT_REGISTER(reduce);
  SAMEBIT_REGISTER(softmax);
  // signal/
  SAMEBIT_REGISTER(fourier);
  SAMEBIT_REGISTER(signal_windows);
  // text/
  SAMEBIT_REGISTER(text);
  SAMEBIT_REGISTER(tfidf);
  return registry;
}

}  // namespace samebit::ops
