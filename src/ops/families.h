// One function for each family of operators, defined in the file of that name.
#pragma once

#include "ops/registry.h"

namespace samebit::ops {

void register_activations(Registry& registry);
void register_binary(Registry& registry);
void register_cast(Registry& registry);
void register_compare(Registry& registry);
void register_concat(Registry& registry);
void register_constant(Registry& registry);
void register_control_flow(Registry& registry);
void register_conv(Registry& registry);
void register_gather(Registry& registry);
void register_identity(Registry& registry);
void register_logic(Registry& registry);
void register_lstm(Registry& registry);
void register_matmul(Registry& registry);
void register_normalization(Registry& registry);
void register_pad(Registry& registry);
void register_pool(Registry& registry);
void register_pow(Registry& registry);
void register_quantize(Registry& registry);
void register_reduce(Registry& registry);
void register_repeat(Registry& registry);
void register_reshape(Registry& registry);
void register_shape_of(Registry& registry);
void register_slice(Registry& registry);
void register_softmax(Registry& registry);
void register_transpose(Registry& registry);
void register_trilu(Registry& registry);
void register_unary(Registry& registry);
void register_variadic(Registry& registry);

}  // namespace samebit::ops
