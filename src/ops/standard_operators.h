// Makes the registry of all operators that come with samebit. Each folder beside this file holds
// the operators of one subject, but for `core`, which has what they are written with.
#pragma once

#include "ops/core/registry.h"

namespace samebit::ops {

Registry standard_operators();

}  // namespace samebit::ops
