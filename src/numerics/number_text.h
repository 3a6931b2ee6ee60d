// Converts numbers to text and back, for Cast and CastMap. The results are the same on every
// machine and in every locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace samebit::numerics {

/// The shortest text that reads back as `value`: plain from 1e-4 up to 1e16, and scientific
/// elsewhere. The special values are "NaN", "INF" and "-INF". Float is float or double.
template <class Float>
std::string float_to_text(Float value);

/// Reads a decimal number, which may have a sign, and white space around it. Absent if the text is
/// anything else. Number is float, double, int64 or uint64.
///
/// Floats round once, overflow to infinity, and include "inf", "infinity" and "nan" in any case.
/// An integer must have only digits, and must fit.
template <class Number>
std::optional<Number> number_from_text(std::string_view text);

}  // namespace samebit::numerics
