// The functions behind samebit.trace, diff and check.
#pragma once

#include <filesystem>
#include "values.h"

namespace samebit::python {

using Path = std::filesystem::path;

void define_diagnosis(nb::module_& module);

}  // namespace samebit::python
