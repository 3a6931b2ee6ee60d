// Sums and scaling of adjacent floats or doubles, for definitions. They take the back end's loops
// where it has them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "base/stoppable.h"
#include "numerics/sum.h"
#include "ops/elementwise/routines.h"

namespace samebit::ops {

template <class T>
class ArrayMath {
 public:
  explicit ArrayMath(const Routines& routines) : routines_(routines) {}

  /// As numerics::sum().
  T sum(std::span<const T> x) const {
    return sum_by(ElementOperation::kSum, x, 0, [](T element) { return element; });
  }

  T sum_of_squared_distances(std::span<const T> x, T centre) const {
    return sum_by(ElementOperation::kSumOfSquaredDistances, x, centre,
                  [centre](T element) { return (element - centre) * (element - centre); });
  }

  /// y = x * scale + shift, rounded twice. `y` may be `x`.
  void scale_and_shift(std::span<const T> x, T scale, T shift, T* y) const {
    const ElementLoop loop = loop_for(ElementOperation::kScaleAndShift, x);
    for_pieces(std::ssize(x), [=](std::int64_t begin, std::int64_t end) {
      if (loop != nullptr) {
        const std::array<const void*, 3> inputs{&x[begin], &scale, &shift};
        return loop(inputs.data(), end - begin, y + begin);
      }
      for (std::int64_t index = begin; index < end; ++index) {
        y[index] = x[index] * scale + shift;
      }
    });
  }

 private:
  /// Null also for too few elements to repay looking for it.
  ElementLoop loop_for(ElementOperation operation, std::span<const T> x) const {
    constexpr std::size_t kFewestElements = 32;
    return x.size() < kFewestElements ? nullptr
                                      : find_loop(routines_, operation, kElementTypeOf<T>);
  }

  template <class Term>
  T sum_by(ElementOperation operation, std::span<const T> x, T centre, const Term& term) const {
    const ElementLoop loop = loop_for(operation, x);
    if (loop == nullptr) {
      return numerics::sum<T>(std::ssize(x), [&](std::int64_t index) { return term(x[index]); });
    }
    T total = 0;
    StopMeter meter;
    for (std::int64_t first = 0; first < std::ssize(x); first += numerics::kSumBlock) {
      const std::array<const void*, 2> inputs{&x[first], &centre};
      T block = 0;
      loop(inputs.data(), std::min<std::int64_t>(numerics::kSumBlock, std::ssize(x) - first),
           &block);
      total += block;
      meter.add(numerics::kSumBlock);
    }
    return total;
  }

  const Routines& routines_;
};

}  // namespace samebit::ops
