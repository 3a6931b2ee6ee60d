// The functions behind samebit.trace, diff and check.
#pragma once

#include "values.h"
#include <filesystem>

namespace samebit::python {

using Path = std::filesystem::path;

void define_diagnosis(nb::module_& module);

}  // namespace samebit::python
