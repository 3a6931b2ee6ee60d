// Values that share nothing.
#pragma once

#include "samebit/value.h"

namespace samebit {

/// With new elements in all of its tensors.
Value copy_of(const Value& value);

}  // namespace samebit
