// The operators that come with samebit. Each folder beside this file holds one subject's.
#pragma once

#include "ops/core/registry.h"

namespace samebit::ops {

Registry standard_operators();

}  // namespace samebit::ops
