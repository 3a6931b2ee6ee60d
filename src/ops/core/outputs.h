// For definitions that must compute an output on the way to another, whether or not it is wanted.
#pragma once

#include <cstddef>

#include "ops/core/context.h"

namespace samebit::ops {

/// The node's output if it has it, and else a new tensor to stand in for it.
inline Tensor output_or_scratch(Context& context, std::size_t index, ElementType type,
                                const Shape& shape) {
  return context.has_output(index) ? context.output(index) : Tensor(type, shape);
}

}  // namespace samebit::ops
