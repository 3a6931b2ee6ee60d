// What each cause is called, and what to do about it.
#pragma once

#include <string>
#include <string_view>

#include "diff/finding.h"

namespace samebit::diagnose {

/// Such as "int8-saturation".
std::string_view name_of(Cause cause);

struct Remedy {
  std::string advice;
  /// A line to paste into a POSIX shell, with the real files' names. It may be empty.
  std::string command;
};

/// The same for all the findings of one cause, but for those that have `repaired_as`.
Remedy remedy_for(const Finding& finding, const Diagnosis& diagnosis);

}  // namespace samebit::diagnose
