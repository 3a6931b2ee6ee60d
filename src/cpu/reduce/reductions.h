// The operators beside the plain reductions that claim_reduction() passes nodes on to.
#pragma once

#include <optional>

#include "fuse/claimer.h"

namespace samebit::cpu {

std::optional<Claim> claim_top_k(Claimer& claimer, NodeId id);
std::optional<Claim> claim_einsum(Claimer& claimer, NodeId id);

}  // namespace samebit::cpu
