// Bounds on what a model or a file may make samebit do, which docs/limits.md lists. They hold for
// the whole process, and start from their defaults and from $SAMEBIT_LIMITS.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "samebit/export.h"

namespace samebit {

/// Each limit's value, by its name.
SAMEBIT_API std::map<std::string, std::uint64_t> limits();

/// Takes effect in all threads at once. Throws for an unknown name, or a value that is too high.
SAMEBIT_API void set_limit(std::string_view name, std::uint64_t value);

}  // namespace samebit
