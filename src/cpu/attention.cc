#include "cpu/claimer.h"

namespace samebit::cpu {

std::optional<Claim> claim_attention(Claimer& /*claimer*/, NodeId /*id*/) {
  return std::nullopt;
}

}  // namespace samebit::cpu
