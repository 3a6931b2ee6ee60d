#include "cpu/attention/attention.h"

namespace samebit::cpu {

std::optional<Claim> claim_attention(Claimer& claimer, NodeId id) {
  for (const auto family :
       {claim_spelled_attention, claim_attention_operator, claim_rotary_embedding}) {
    if (std::optional<Claim> claim = family(claimer, id)) {
      return claim;
    }
  }
  return std::nullopt;
}

}  // namespace samebit::cpu
