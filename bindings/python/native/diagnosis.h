// The functions behind samebit.trace, diff and check.
#pragma once

#include "values.h"

namespace samebit::python {

void define_diagnosis(nb::module_& module);

}  // namespace samebit::python
