// The float64 functions against MPFR. Each test records its worst error as the property
// "worst_ulp", which --gtest_output=json shows.
#include <gtest/gtest.h>
#include <mpfr.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "numerics/math.h"
#include "numerics/trigonometry.h"

namespace samebit::numerics {
namespace {

constexpr int kSamples = 10000;

/// An MPFR number of 128 bits.
class Precise {
 public:
  explicit Precise(double value = 0) {
    mpfr_init2(value_, 128);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  Precise(const Precise&) = delete;
  Precise& operator=(const Precise&) = delete;
  ~Precise() { mpfr_clear(value_); }

  mpfr_ptr get() { return value_; }

 private:
  mpfr_t value_;
};

double ulp_error(double actual, Precise& exact) {
  const double nearest = mpfr_get_d(exact.get(), MPFR_RNDN);
  if (!std::isfinite(nearest) || !std::isfinite(actual)) {
    const bool same = std::isnan(nearest) ? std::isnan(actual) : actual == nearest;
    return same ? 0 : std::numeric_limits<double>::infinity();
  }
  const int exponent = std::max(std::ilogb(mpfr_get_d(exact.get(), MPFR_RNDZ)), -1022);
  Precise error;
  mpfr_sub_d(error.get(), exact.get(), actual, MPFR_RNDN);
  mpfr_mul_2si(error.get(), error.get(), 52 - exponent, MPFR_RNDN);
  return std::fabs(mpfr_get_d(error.get(), MPFR_RNDN));
}

/// In [-1, 1).
double uniform(std::mt19937_64& random) {
  return static_cast<double>(random() >> 11) * 0x1p-52 - 1;
}

/// Any bit pattern; every scale from 2^-60 up; the working ranges; and the neighbours of 1.
std::vector<double> arguments() {
  std::mt19937_64 random(1);
  std::vector<double> values;
  for (int i = 0; i < kSamples; ++i) {
    const double scaled = std::ldexp(uniform(random), 10 - i % 70);
    values.insert(values.end(), {std::bit_cast<double>(random()), scaled, 1 + scaled,
                                 2 * uniform(random), 7 * uniform(random), 750 * uniform(random)});
  }
  return values;
}

using Exact = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

void expect_within_two_ulp(double (*function)(double), Exact exact_function,
                           const std::vector<double>& values = arguments()) {
  double worst = 0;
  for (const double x : values) {
    Precise exact(x);
    exact_function(exact.get(), exact.get(), MPFR_RNDN);
    worst = std::max(worst, ulp_error(function(x), exact));
    ASSERT_LE(worst, 2) << std::hexfloat << x;
  }
  ::testing::Test::RecordProperty("worst_ulp", std::to_string(worst));
}

int exact_sigmoid(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  mpfr_neg(result, x, mode);
  mpfr_exp(result, result, mode);
  mpfr_add_ui(result, result, 1, mode);
  return mpfr_ui_div(result, 1, result, mode);
}

/// Adds the doubles at which reducing the argument cancels the most.
std::vector<double> angles() {
  std::vector<double> values = arguments();
  values.push_back(std::ldexp(6381956970095103.0, 797));  // The nearest to a multiple of pi / 2.
  values.push_back(std::numeric_limits<double>::max());
  for (int k = 1; k < 2000; ++k) {
    values.push_back(k * (std::numbers::pi / 4));
  }
  return values;
}

/// Adds arguments whose exponential overflows, though half of it does not.
std::vector<double> hyperbolic_angles() {
  std::vector<double> values = arguments();
  values.insert(values.end(), {709.9, -710.2, 710.4758600739439, 710.475860073944});
  return values;
}

TEST(Float64, ExpIsWithinTwoUlp) {
  expect_within_two_ulp(exp, mpfr_exp);
}

TEST(Float64, Expm1IsWithinTwoUlp) {
  expect_within_two_ulp(expm1, mpfr_expm1);
}

TEST(Float64, LogIsWithinTwoUlp) {
  expect_within_two_ulp(log, mpfr_log);
}

TEST(Float64, Log1pIsWithinTwoUlp) {
  expect_within_two_ulp(log1p, mpfr_log1p);
}

TEST(Float64, TanhIsWithinTwoUlp) {
  expect_within_two_ulp(tanh, mpfr_tanh);
}

TEST(Float64, ErfIsWithinTwoUlp) {
  expect_within_two_ulp(erf, mpfr_erf);
}

TEST(Float64, SigmoidIsWithinTwoUlp) {
  expect_within_two_ulp(sigmoid, exact_sigmoid);
}

TEST(Float64, SinIsWithinTwoUlp) {
  expect_within_two_ulp(sin, mpfr_sin, angles());
}

TEST(Float64, CosIsWithinTwoUlp) {
  expect_within_two_ulp(cos, mpfr_cos, angles());
}

TEST(Float64, TanIsWithinTwoUlp) {
  expect_within_two_ulp(tan, mpfr_tan, angles());
}

TEST(Float64, AsinIsWithinTwoUlp) {
  expect_within_two_ulp(asin, mpfr_asin);
}

TEST(Float64, AcosIsWithinTwoUlp) {
  expect_within_two_ulp(acos, mpfr_acos);
}

TEST(Float64, AtanIsWithinTwoUlp) {
  expect_within_two_ulp(atan, mpfr_atan);
}

TEST(Float64, SinhIsWithinTwoUlp) {
  expect_within_two_ulp(sinh, mpfr_sinh, hyperbolic_angles());
}

TEST(Float64, CoshIsWithinTwoUlp) {
  expect_within_two_ulp(cosh, mpfr_cosh, hyperbolic_angles());
}

TEST(Float64, AsinhIsWithinTwoUlp) {
  expect_within_two_ulp(asinh, mpfr_asinh);
}

TEST(Float64, AcoshIsWithinTwoUlp) {
  expect_within_two_ulp(acosh, mpfr_acosh);
}

TEST(Float64, AtanhIsWithinTwoUlp) {
  expect_within_two_ulp(atanh, mpfr_atanh);
}

TEST(Float64, PowIsWithinTwoUlp) {
  std::mt19937_64 random(2);
  double worst = 0;
  for (const double x : arguments()) {
    // Results span the whole range, because the error of the logarithm grows with theirs.
    const double aim = 1080 * uniform(random) / std::log2(std::fabs(x));
    const double y = x < 0 ? std::round(aim) : aim;
    Precise exact(x);
    mpfr_pow(exact.get(), exact.get(), Precise(y).get(), MPFR_RNDN);
    worst = std::max(worst, ulp_error(pow(x, y), exact));
    ASSERT_LE(worst, 2) << std::hexfloat << x << ", " << y;
  }
  RecordProperty("worst_ulp", std::to_string(worst));
}

}  // namespace
}  // namespace samebit::numerics
