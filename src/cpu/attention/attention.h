// The claims that claim_attention() chooses among.
#pragma once

#include "fuse/claimer.h"

namespace samebit::cpu {

/// MatMul, elementwise nodes, Softmax and MatMul.
std::optional<Claim> claim_spelled_attention(Claimer& claimer, NodeId id);
std::optional<Claim> claim_attention_operator(Claimer& claimer, NodeId id);
std::optional<Claim> claim_rotary_embedding(Claimer& claimer, NodeId id);

}  // namespace samebit::cpu
