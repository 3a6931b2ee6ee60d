#include "ops/core/registry.h"
#include "base/fork.h"

namespace samebit::ops {

// One function for each family of operators, defined in the file of that name.
void register_activations(Registry& registry);
void register_attention(Registry& registry);
void register_binary(Registry& registry);
void register_bits(Registry& registry);
void register_block_quantized(Registry& registry);
void register_blocks(Registry& registry);
void register_cast(Registry& registry);
void register_center_crop_pad(Registry& registry);
void register_channel_normalization(Registry& registry);
void register_compare(Registry& registry);
void register_concat(Registry& registry);
void register_constant(Registry& registry);
void register_control_flow(Registry& registry);
void register_conv(Registry& registry);
void register_conv_transpose(Registry& registry);
void register_cumulative(Registry& registry);
void register_deform_conv(Registry& registry);
void register_dequantize_packed(Registry& registry);
void register_det(Registry& registry);
void register_dropout(Registry& registry);
void register_einsum(Registry& registry);
void register_encoders(Registry& registry);
void register_features(Registry& registry);
void register_fourier(Registry& registry);
void register_fused_normalization(Registry& registry);
void register_fused_products(Registry& registry);
void register_gated(Registry& registry);
void register_gather(Registry& registry);
void register_grid_sample(Registry& registry);
void register_group_query_attention(Registry& registry);
void register_grouped_matmul(Registry& registry);
void register_gru(Registry& registry);
void register_identity(Registry& registry);
void register_linear_attention(Registry& registry);
void register_linear_models(Registry& registry);
void register_logic(Registry& registry);
void register_loop(Registry& registry);
void register_loss(Registry& registry);
void register_lp_pool(Registry& registry);
void register_lstm(Registry& registry);
void register_matmul(Registry& registry);
void register_matmul_nbits(Registry& registry);
void register_multi_head_attention(Registry& registry);
void register_non_max_suppression(Registry& registry);
void register_nonzero(Registry& registry);
void register_normalization(Registry& registry);
void register_one_hot(Registry& registry);
void register_optional(Registry& registry);
void register_pack(Registry& registry);
void register_pad(Registry& registry);
void register_pool(Registry& registry);
void register_pow(Registry& registry);
void register_qlinear(Registry& registry);
void register_quantize(Registry& registry);
void register_quantized_lstm(Registry& registry);
void register_random(Registry& registry);
void register_reduce(Registry& registry);
void register_repeat(Registry& registry);
void register_reshape(Registry& registry);
void register_resize(Registry& registry);
void register_roi_pool(Registry& registry);
void register_rotary(Registry& registry);
void register_scan(Registry& registry);
void register_scatter(Registry& registry);
void register_self_attention(Registry& registry);
void register_sequence(Registry& registry);
void register_shape_of(Registry& registry);
void register_signal_windows(Registry& registry);
void register_slice(Registry& registry);
void register_softmax(Registry& registry);
void register_svm(Registry& registry);
void register_text(Registry& registry);
void register_tfidf(Registry& registry);
void register_time_axis(Registry& registry);
void register_top_k(Registry& registry);
void register_transpose(Registry& registry);
void register_tree_ensemble(Registry& registry);
void register_trilu(Registry& registry);
void register_unary(Registry& registry);
void register_unique(Registry& registry);
void register_variadic(Registry& registry);

const Registry& Registry::standard() {
  return made_once([] {
    Registry all;
    register_activations(all);
    register_attention(all);
    register_binary(all);
    register_bits(all);
    register_block_quantized(all);
    register_blocks(all);
    register_cast(all);
    register_center_crop_pad(all);
    register_channel_normalization(all);
    register_compare(all);
    register_concat(all);
    register_constant(all);
    register_control_flow(all);
    register_conv(all);
    register_conv_transpose(all);
    register_cumulative(all);
    register_deform_conv(all);
    register_dequantize_packed(all);
    register_det(all);
    register_dropout(all);
    register_einsum(all);
    register_encoders(all);
    register_features(all);
    register_fourier(all);
    register_fused_normalization(all);
    register_fused_products(all);
    register_gated(all);
    register_gather(all);
    register_grid_sample(all);
    register_group_query_attention(all);
    register_grouped_matmul(all);
    register_gru(all);
    register_identity(all);
    register_linear_attention(all);
    register_linear_models(all);
    register_logic(all);
    register_loop(all);
    register_loss(all);
    register_lp_pool(all);
    register_lstm(all);
    register_matmul(all);
    register_matmul_nbits(all);
    register_multi_head_attention(all);
    register_non_max_suppression(all);
    register_nonzero(all);
    register_normalization(all);
    register_one_hot(all);
    register_optional(all);
    register_pack(all);
    register_pad(all);
    register_pool(all);
    register_pow(all);
    register_qlinear(all);
    register_quantize(all);
    register_quantized_lstm(all);
    register_random(all);
    register_reduce(all);
    register_repeat(all);
    register_reshape(all);
    register_resize(all);
    register_roi_pool(all);
    register_rotary(all);
    register_scan(all);
    register_scatter(all);
    register_self_attention(all);
    register_sequence(all);
    register_shape_of(all);
    register_signal_windows(all);
    register_slice(all);
    register_softmax(all);
    register_svm(all);
    register_text(all);
    register_tfidf(all);
    register_time_axis(all);
    register_top_k(all);
    register_transpose(all);
    register_tree_ensemble(all);
    register_trilu(all);
    register_unary(all);
    register_unique(all);
    register_variadic(all);
    return all;
  });
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    names.push_back(name);
  }
  return names;
}

const Registry::Entry* Registry::find(const Node& node) const {
  const auto entry = entries_.find(qualified_op_type(node));
  return entry == entries_.end() ? nullptr : &entry->second;
}

}  // namespace samebit::ops
