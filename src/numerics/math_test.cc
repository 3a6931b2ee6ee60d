#include "numerics/math.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "numerics/trigonometry.h"

namespace samebit::numerics {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// A function in both widths, and its counterpart in the C library.
struct Function {
  const char* name;
  float (*single)(float);
  double (*wide)(double);
  double (*expected)(double);
  double float32_bound;
};

// The functions that work in float64 are within half an ULP, but for double rounding.
constexpr double kRoundedOnce = 0.5001;

const std::array<Function, 18> kFunctions = {{
    {"exp", exp, exp, [](double x) { return std::exp(x); }, 3},
    {"sigmoid", sigmoid, sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 3},
    {"tanh", tanh, tanh, [](double x) { return std::tanh(x); }, 3},
    {"erf", erf, erf, [](double x) { return std::erf(x); }, 3},
    {"expm1", expm1, expm1, [](double x) { return std::expm1(x); }, kRoundedOnce},
    {"log", log, log, [](double x) { return std::log(x); }, kRoundedOnce},
    {"log1p", log1p, log1p, [](double x) { return std::log1p(x); }, kRoundedOnce},
    {"sin", sin, sin, [](double x) { return std::sin(x); }, kRoundedOnce},
    {"cos", cos, cos, [](double x) { return std::cos(x); }, kRoundedOnce},
    {"tan", tan, tan, [](double x) { return std::tan(x); }, kRoundedOnce},
    {"asin", asin, asin, [](double x) { return std::asin(x); }, kRoundedOnce},
    {"acos", acos, acos, [](double x) { return std::acos(x); }, kRoundedOnce},
    {"atan", atan, atan, [](double x) { return std::atan(x); }, kRoundedOnce},
    {"sinh", sinh, sinh, [](double x) { return std::sinh(x); }, kRoundedOnce},
    {"cosh", cosh, cosh, [](double x) { return std::cosh(x); }, kRoundedOnce},
    {"asinh", asinh, asinh, [](double x) { return std::asinh(x); }, kRoundedOnce},
    {"acosh", acosh, acosh, [](double x) { return std::acosh(x); }, kRoundedOnce},
    {"atanh", atanh, atanh, [](double x) { return std::atanh(x); }, kRoundedOnce},
}};

bool identical(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

double ulp_error(float actual, double exact) {
  if (identical(actual, static_cast<float>(exact))) {
    return 0;
  }
  return std::ldexp(std::fabs(actual - exact), 23 - std::max(std::ilogb(exact), -126));
}

/// Evenly spaced bit patterns: both signs, subnormals and NaNs with payloads.
std::vector<float> sampled_floats() {
  std::vector<float> values;
  for (std::uint64_t bits = 0; bits <= 0xFFFFFFFF; bits += 20011) {
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  return values;
}

TEST(Math, Float32IsWithinItsBoundOnASample) {
  const std::vector<float> values = sampled_floats();
  for (const Function& f : kFunctions) {
    for (const float x : values) {
      ASSERT_LE(ulp_error(f.single(x), f.expected(x)), f.float32_bound) << f.name << " of " << x;
    }
  }
}

TEST(Math, ZerosInfinitiesAndNanAreExact) {
  for (const Function& f : kFunctions) {
    for (const float x : {0.0f, -0.0f, kInfinity, -kInfinity, kNan}) {
      EXPECT_PRED2(identical, f.single(x), static_cast<float>(f.expected(x)))
          << f.name << " of " << x;
      EXPECT_PRED2(identical, f.wide(x), f.expected(x)) << f.name << " of " << x;
    }
  }
}

TEST(Math, LogarithmsAreExactAtTheirZerosAndPoles) {
  EXPECT_PRED2(identical, log(1.0f), 0.0);
  EXPECT_PRED2(identical, log(1.0), 0.0);
  EXPECT_EQ(log1p(-1.0f), -kInfinity);
  EXPECT_EQ(log1p(-1.0), -kInfinity);
}

TEST(Math, InverseFunctionsAreExactAtTheEndsOfTheirDomains) {
  EXPECT_EQ(asin(-1.0), -std::numbers::pi / 2);
  EXPECT_EQ(acos(-1.0), std::numbers::pi);
  EXPECT_PRED2(identical, acos(1.0), 0.0);
  EXPECT_PRED2(identical, acosh(1.0), 0.0);
  EXPECT_EQ(atanh(-1.0), -kInfinity);
}

TEST(Math, TanhAndErfAreOddAndLikeSigmoidStayInRange) {
  for (const float x : sampled_floats()) {
    ASSERT_PRED2(identical, tanh(-x), -tanh(x));
    ASSERT_PRED2(identical, erf(-x), -erf(x));
    ASSERT_FALSE(tanh(x) > 1 || erf(x) > 1 || sigmoid(x) > 1 || sigmoid(x) < 0) << x;
  }
}

TEST(Math, ExpNonpositiveIsExpWithTheTailFlushed) {
  for (const float sample : sampled_floats()) {
    const float x = -std::fabs(sample);
    ASSERT_PRED2(identical, exp_nonpositive(x), x < -87 ? 0 : exp(x)) << x;
  }
  EXPECT_TRUE(std::isnormal(exp_nonpositive(-87.0f)));
  EXPECT_EQ(exp_nonpositive(std::nextafter(-87.0f, -kInfinity)), 0);
}

TEST(Math, MaskedScoresGiveZeroWithoutUnderflowOnTheWay) {
  for (const float x : {-200.0f, -10000.0f, -1e9f, -3.4e38f, -kInfinity}) {
    std::feclearexcept(FE_UNDERFLOW);
    const std::array results = {exp(x), exp_nonpositive(x), sigmoid(x)};
    EXPECT_EQ(std::fetestexcept(FE_UNDERFLOW), 0) << x;
    for (const float result : results) {
      EXPECT_PRED2(identical, result, 0.0) << x;
    }
  }
}

TEST(Pow, SpecialCasesFollowIeee754) {
  const std::array bases = {0.0f, 1.0f, 0.25f, 4.0f, kInfinity, kNan};
  const std::array exponents = {0.0f, 0.5f, 1.0f, 2.0f, 3.0f, 4.0f, 5.0f, 3e38f, kInfinity, kNan};
  for (const float base : bases) {
    for (const float exponent : exponents) {
      for (const float x : {base, -base}) {
        for (const float y : {exponent, -exponent}) {
          const double expected = std::pow(double{x}, double{y});
          EXPECT_PRED2(identical, pow(x, y), expected) << x << ", " << y;
          EXPECT_PRED2(identical, pow(double{x}, double{y}), expected) << x << ", " << y;
        }
      }
    }
  }
  EXPECT_EQ(pow(-1.0, 1.7e308), 1);
  EXPECT_EQ(pow(-1.0, 0x1.fffffffffffffp52), -1);
  EXPECT_EQ(pow(1e300, -1.7e308), 0);
}

TEST(Pow, RepresentablePowersOfIntegersAreExact) {
  for (int base = 2; base < 200; ++base) {
    double power = 1;
    for (int exponent = 0; power < 0x1p53; ++exponent, power *= base) {
      ASSERT_EQ(pow(static_cast<double>(base), static_cast<double>(exponent)), power);
      if (power < 0x1p24) {
        ASSERT_EQ(pow(static_cast<float>(base), static_cast<float>(exponent)), power);
      }
    }
  }
}

TEST(Pow, Float32RoundsOnceAndSquaresByMultiplying) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> exponents(-4, 4);
  for (const float x : sampled_floats()) {
    ASSERT_PRED2(identical, pow(x, 2.0f), x * x);
    for (const float y : {3.0f, exponents(random)}) {
      ASSERT_LE(ulp_error(pow(x, y), std::pow(double{x}, double{y})), kRoundedOnce)
          << x << ", " << y;
    }
  }
}

}  // namespace
}  // namespace samebit::numerics
