#include "cpu/claimer.h"

namespace samebit::cpu {

std::optional<Claim> claim_movement(Claimer& /*claimer*/, NodeId /*id*/) {
  return std::nullopt;
}

}  // namespace samebit::cpu
