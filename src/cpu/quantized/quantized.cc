#include "cpu/quantized/quantized.h"

#include <algorithm>
#include <cmath>

#include "ops/quantized/quantize.h"

namespace samebit::cpu {
namespace {

struct Parameters {
  float scale;
  /// As an unsigned byte.
  std::int32_t zero_point;
};

/// The constant scale and zero point of a QuantizeLinear or DequantizeLinear of `type`.
std::optional<Parameters> find_parameters(const Claimer& claimer, const Node& node,
                                          ElementType type) {
  const std::optional<float> scale = claimer.scalar(node.input(1));
  if (!scale || !kByteTypes.contains(type)) {
    return std::nullopt;
  }
  if (node.input(2) == kNoValue) {
    return Parameters{*scale, flip_of(type)};
  }
  const Tensor* zero_point = claimer.index().constant(node.input(2));
  if (zero_point == nullptr || zero_point->size() != 1) {
    return std::nullopt;
  }
  return Parameters{*scale, *static_cast<const std::uint8_t*>(zero_point->data()) ^ flip_of(type)};
}

/// Follows the clamp that `bounds` stand for with a free Relu, or Clip to constant numbers.
bool add_clamp(const Claimer& claimer, NodeId id, Extremes& bounds) {
  const bool is_relu = claimer.is(id, "Relu");
  if (!is_relu && !claimer.is(id, "Clip")) {
    return false;
  }
  const auto bound = [&](std::size_t index, float otherwise) {
    const ValueId value = claimer.node(id).input(index);
    return value == kNoValue ? otherwise : claimer.scalar(value).value_or(NAN);
  };
  const float low = bound(1, is_relu ? 0 : -INFINITY);
  const float high = bound(2, INFINITY);
  const auto clamped = [&](float x) { return std::min(std::max(x, low), high); };
  bounds = {clamped(bounds.minimum), clamped(bounds.maximum)};
  return !std::isnan(low) && !std::isnan(high);
}

}  // namespace

bool is_free_node(const Claimer& claimer, NodeId id, std::string_view op_type) {
  return claimer.is_free(id) && claimer.node(id).op_type == op_type &&
         claimer.node(id).domain.empty();
}

NodeId next_node(const Claimer& claimer, NodeId id) {
  return claimer.index().sole_reader(claimer.node(id).outputs[0]);
}

std::optional<Dequantization> find_dequantization(const Claimer& claimer, NodeId id) {
  if (claimer.float_operator<ops::DequantizeLinear>(id) == nullptr) {
    return std::nullopt;
  }
  const ElementType type = claimer.index().type(claimer.node(id).inputs[0]);
  const std::optional<Parameters> parameters = find_parameters(claimer, claimer.node(id), type);
  if (!parameters) {
    return std::nullopt;
  }
  return Dequantization{parameters->scale, parameters->zero_point, flip_of(type)};
}

std::optional<Quantizer> find_quantizer(const Claimer& claimer, NodeId id) {
  std::vector<NodeId> nodes;
  Extremes bounds{-INFINITY, INFINITY};
  for (; add_clamp(claimer, id, bounds); id = next_node(claimer, id)) {
    nodes.push_back(id);
  }
  const GraphIndex& index = claimer.index();
  const auto* op =
      claimer.is_free(id) ? index.graph().operator_as<ops::QuantizeLinear>(id) : nullptr;
  if (op == nullptr || op->precision() != ElementType::kFloat32 ||
      index.type(claimer.node(id).inputs[0]) != ElementType::kFloat32) {
    return std::nullopt;
  }
  nodes.push_back(id);
  const ValueId output = claimer.node(id).outputs[0];
  const std::optional<Parameters> parameters =
      find_parameters(claimer, claimer.node(id), index.type(output));
  // Division by any other scale keeps numbers in order, so that a clamp can come after it.
  if (!parameters || parameters->scale <= 0 || !std::isfinite(parameters->scale)) {
    return std::nullopt;
  }
  const auto quotient = [&, zero = static_cast<float>(parameters->zero_point)](float x) {
    return std::clamp(x / parameters->scale, -zero, 255 - zero);
  };
  return Quantizer{std::move(nodes),
                   output,
                   {parameters->scale, quotient(bounds.minimum), quotient(bounds.maximum),
                    parameters->zero_point - flip_of(index.type(output))}};
}

std::optional<Claim> claim_quantized(Claimer& claimer, NodeId id) {
  for (const auto family : {claim_integer_product, claim_byte_pool, claim_conversion}) {
    if (std::optional<Claim> claim = family(claimer, id)) {
      return claim;
    }
  }
  return std::nullopt;
}

}  // namespace samebit::cpu
