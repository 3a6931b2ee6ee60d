// Values as JSON: a tensor is nested lists, a sequence a list, a map an object, and an empty
// optional null.
#pragma once

#include <cstdint>

#include "formats/data/json_type.h"
#include "samebit/value.h"

namespace samebit::formats {

/// Floats are rounded to nearest. Anything else that `type` cannot hold is an error.
Value value_from_json(const Json& json, const Type& type);

/// The tensor must be aligned and not complex.
Json element_to_json(const Tensor& tensor, std::int64_t index);

/// The tensor must be aligned. A complex element becomes a list of two.
Json tensor_to_json(const Tensor& tensor);

}  // namespace samebit::formats
