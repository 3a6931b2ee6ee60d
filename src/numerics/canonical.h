// Rule 6: a NaN that leaves the engine has one bit pattern per type. CPUs differ in the sign and
// payload that they give a NaN, so arithmetic alone cannot promise that.
#pragma once

#include "samebit/tensor.h"

namespace samebit::numerics {

bool has_noncanonical_nan(const Tensor& tensor);

/// Gives every NaN, in either part of a complex number too, its type's canonical pattern. Nothing
/// is written to a tensor that needs no change.
void canonicalize_nans(Tensor& tensor);

}  // namespace samebit::numerics
