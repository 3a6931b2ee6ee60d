// What the steps on 8-bit tensors share.
//
// Their kernels take unsigned activations and signed weights. Flipping the top bit of the other
// kind of byte shifts it by 128, and its zero point is shifted with it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cpu/quantized/kernels.h"
#include "fuse/claimer.h"

namespace samebit::cpu {

inline constexpr std::uint8_t kTopBit = 0x80;

/// What makes bytes of this type unsigned.
constexpr std::uint8_t flip_of(ElementType type) {
  return type == ElementType::kInt8 ? kTopBit : 0;
}

/// As Claimer::is, for results of any type.
bool is_free_node(const Claimer& claimer, NodeId id, std::string_view op_type);

/// The node that alone reads this one's first output, or kNoNode.
NodeId next_node(const Claimer& claimer, NodeId id);

/// Absent unless the node is a free DequantizeLinear of bytes, with one constant scale.
std::optional<Dequantization> find_dequantization(const Claimer& claimer, NodeId id);

/// Any Relu and Clip nodes, and then a QuantizeLinear to bytes with one constant scale.
struct Quantizer {
  std::vector<NodeId> nodes;
  ValueId output;
  Quantization quantization;
};

/// Absent unless one starts at this node.
std::optional<Quantizer> find_quantizer(const Claimer& claimer, NodeId id);

// The parts of claim_quantized.
std::optional<Claim> claim_integer_product(Claimer& claimer, NodeId id);
std::optional<Claim> claim_byte_pool(Claimer& claimer, NodeId id);
std::optional<Claim> claim_conversion(Claimer& claimer, NodeId id);

}  // namespace samebit::cpu
