// Guesses which name a person meant.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace samebit {

/// Such as " (did you mean 'mask'?)", or nothing if none of the names is near.
std::string suggest_name(std::string_view given, std::span<const std::string> names);

}  // namespace samebit
