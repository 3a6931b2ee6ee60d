// Rules 1, 5 and 6 for single numbers: arithmetic that means the same for every element type on
// every machine. Integers wrap; minimum and maximum propagate NaN and order -0 below +0.
#pragma once

#include <cmath>
#include <type_traits>

namespace samebit::numerics {

/// An unsigned type in which T's arithmetic wraps, without promotion to a signed int.
template <class T>
using Wrapping = std::common_type_t<std::make_unsigned_t<T>, unsigned>;

template <class T>
T add(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a + b;
  } else {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
}

template <class T>
T subtract(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a - b;
  } else {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  }
}

template <class T>
T multiply(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a * b;
  } else {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
}

/// a * b + c, rounded once.
template <class T>
T multiply_add(T a, T b, T c) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fma(a, b, c);
  } else {
    return add(multiply(a, b), c);
  }
}

template <class T>
T maximum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || (a == b && std::signbit(b))) {
      return a;
    }
  }
  return a > b ? a : b;
}

template <class T>
T minimum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || (a == b && std::signbit(a))) {
      return a;
    }
  }
  return a < b ? a : b;
}

}  // namespace samebit::numerics
