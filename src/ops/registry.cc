#include "ops/registry.h"

#include "ops/families.h"

namespace samebit::ops {

const Registry& Registry::standard() {
  static const Registry registry = [] {
    Registry all;
    register_activations(all);
    register_binary(all);
    register_cast(all);
    register_compare(all);
    register_concat(all);
    register_constant(all);
    register_control_flow(all);
    register_conv(all);
    register_gather(all);
    register_identity(all);
    register_logic(all);
    register_lstm(all);
    register_matmul(all);
    register_normalization(all);
    register_pad(all);
    register_pool(all);
    register_pow(all);
    register_quantize(all);
    register_reduce(all);
    register_repeat(all);
    register_reshape(all);
    register_shape_of(all);
    register_slice(all);
    register_softmax(all);
    register_transpose(all);
    register_trilu(all);
    register_unary(all);
    register_variadic(all);
    return all;
  }();
  return registry;
}

const Registry::Entry* Registry::find(const Node& node) const {
  const auto entry = entries_.find(qualified_op_type(node));
  return entry == entries_.end() ? nullptr : &entry->second;
}

}  // namespace samebit::ops
