// Arithmetic on single numbers of any type, by rules 1, 5 and 6 of docs/numerics.md. Integers wrap;
// minimum and maximum propagate NaN and order -0 below +0.
#pragma once

#include <cmath>
#include <limits>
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

/// The lowest integer has no opposite, and stays as it is.
template <class T>
T absolute(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::abs(x);
  } else if constexpr (std::is_signed_v<T>) {
    return x < 0 ? subtract<T>(0, x) : x;
  } else {
    return x;
  }
}

/// Where a search for a maximum or a minimum starts: infinities, or the ends of an integer type.
template <class T>
inline constexpr T kLowest =
    std::is_floating_point_v<T> ? static_cast<T>(-std::numeric_limits<T>::infinity())
                                : std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T kHighest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                          : std::numeric_limits<T>::max();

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
