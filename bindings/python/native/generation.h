// The functions behind samebit.Sampler and samebit.TextGenerator.
#pragma once

#include "arrays.h"

namespace samebit::python {

void define_generation(nb::module_& module);

}  // namespace samebit::python
