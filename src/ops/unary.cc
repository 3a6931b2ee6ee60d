// Functions of one number: signs, rounding, roots and the elementary functions.
#include <cmath>
#include <concepts>
#include <type_traits>

#include "numerics/arithmetic.h"
#include "numerics/convert.h"
#include "numerics/math.h"
#include "ops/elementwise.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

struct Neg : ElementFunction {
  static constexpr TypeSet kTypes = kFloatTypes | kSignedTypes;

  template <class T>
  T operator()(T x) const {
    if constexpr (std::is_floating_point_v<T>) {
      return -x;
    } else {
      return numerics::subtract<T>(0, x);
    }
  }
};

struct Abs : ElementFunction {
  template <class T>
  T operator()(T x) const {
    return numerics::absolute(x);
  }
};

struct Sign : ElementFunction {
  template <class T>
  T operator()(T x) const {
    if (x == 0) {
      return 0;
    }
    return std::isnan(x) ? x : static_cast<T>(x > 0 ? 1 : -1);
  }
};

struct FloatFunction : ElementFunction {
  static constexpr TypeSet kTypes = kFloatTypes;
  static constexpr double kCost = 1;
};

struct Sqrt : FloatFunction {
  auto operator()(auto x) const { return std::sqrt(x); }
};

struct Reciprocal : FloatFunction {
  auto operator()(auto x) const { return 1 / x; }
};

struct Floor : FloatFunction {
  auto operator()(auto x) const { return std::floor(x); }
};

struct Ceil : FloatFunction {
  auto operator()(auto x) const { return std::ceil(x); }
};

/// Opsets 9 to 12 allow integers.
struct Erf : MathFunction<numerics::erf, numerics::erf> {
  static constexpr TypeSet kTypes = kNumberTypes;

  using MathFunction::operator();
  template <std::integral T>
  T operator()(T x) const {
    return numerics::saturating_cast<T>(numerics::erf(static_cast<double>(x)));
  }
};

}  // namespace

void register_unary(Registry& registry) {
  registry.add<Unary<Abs>>("Abs");
  registry.add<Unary<Ceil>>("Ceil");
  registry.add<Unary<MathFunction<numerics::cos, numerics::cos>>>("Cos");
  registry.add<Unary<Erf>>("Erf");
  registry.add<Unary<MathFunction<numerics::exp, numerics::exp>>>("Exp");
  registry.add<Unary<Floor>>("Floor");
  registry.add<Unary<MathFunction<numerics::log, numerics::log>>>("Log");
  registry.add<Unary<Neg>>("Neg");
  registry.add<Unary<Reciprocal>>("Reciprocal");
  registry.add<Unary<Sign>>("Sign");
  registry.add<Unary<MathFunction<numerics::sin, numerics::sin>>>("Sin");
  registry.add<Unary<Sqrt>>("Sqrt");
}

}  // namespace samebit::ops
