// FusedConv's parts, for the operator that differs from it only in how its weights are stored.
#pragma once

#include "ops/core/expansion.h"

namespace samebit::ops {

/// Adds Conv with these weights, Add of the node's input 3 if it has one, and its activation.
void add_fused_conv(Expansion& node, ValueId weights);

}  // namespace samebit::ops
