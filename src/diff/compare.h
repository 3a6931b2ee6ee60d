// Compares a result with the expected one: floats within a tolerance, all else exactly.
#pragma once

#include <optional>
#include <string>

#include "samebit/value.h"

namespace samebit::diagnose {

/// A float passes if |actual - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Absent if the values agree. Otherwise says how they differ, and for tensors of one type and
/// shape names the worst element. NaN equals NaN, and an infinity only itself.
std::optional<std::string> find_difference(const Value& actual, const Value& expected,
                                           Tolerance tolerance);

}  // namespace samebit::diagnose
