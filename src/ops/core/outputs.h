// For a definition that needs an optional output as an intermediate result, and so must compute it
// even if the node leaves it out.
#pragma once

#include <cstddef>

#include "ops/core/context.h"

namespace samebit::ops {

inline Tensor output_or_scratch(Context& context, std::size_t index, ElementType type,
                                const Shape& shape) {
  return context.has_output(index) ? context.output(index) : Tensor(type, shape);
}

}  // namespace samebit::ops
