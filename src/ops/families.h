// One function for each family of operators, defined in the file of that name.
#pragma once

#include "ops/registry.h"

namespace samebit::ops {

void register_softmax(Registry& registry);

}  // namespace samebit::ops
