// Deep copies of values. An ordinary copy of a Value shares its tensors' elements.
#pragma once

#include "samebit/value.h"

namespace samebit {

Value copy_of(const Value& value);

}  // namespace samebit
