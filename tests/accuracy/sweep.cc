// Measures the float32 math functions against the C library's float64 ones: every argument of each
// unary function, and a seeded sample for pow. Exits with 1 if an error exceeds the bound.
//
//   sweep [--stride N] [NAME...]     all functions by default; a stride takes every Nth argument
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <random>
#include <string_view>
#include <vector>

#include "numerics/math.h"
#include "numerics/trigonometry.h"

namespace {

namespace numerics = samebit::numerics;

constexpr double kBound = 3;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Infinite for a wrong sign, and where only one side is NaN or rounds to infinity.
double ulp_error(float actual, double exact) {
  if (std::isnan(actual) || std::isnan(exact)) {
    return std::isnan(actual) && std::isnan(exact) ? 0 : kInfinity;
  }
  if (std::signbit(actual) != std::signbit(exact)) {
    return kInfinity;
  }
  if (std::isinf(actual) || std::isinf(static_cast<float>(exact))) {
    return actual == static_cast<float>(exact) ? 0 : kInfinity;
  }
  const auto field = std::bit_cast<std::uint64_t>(std::max(std::fabs(exact), 0x1p-126)) >> 52;
  const auto inverse_ulp = std::bit_cast<double>((2 * 1023 + 23 - field) << 52);
  return std::fabs(double{actual} - exact) * inverse_ulp;
}

struct Worst {
  double error = 0;
  float x = 0;
  float y = 0;

  void update(double new_error, float new_x, float new_y = 0) {
    if (new_error > error) {
      *this = {new_error, new_x, new_y};
    }
  }
};

/// The exact values at +a and -a. Tiny and huge arguments, which are most of them, skip the C
/// library: there the first term of a series, or the limit, is right to 2^-16 ULP.
using Pair = std::array<double, 2>;
constexpr double kTiny = 0x1p-40;

Pair odd(double value) {
  return {value, -value};
}

Pair exact_exp(double a) {
  const double value = a < kTiny ? 1 : a > 200 ? kInfinity : std::exp(a);
  return {value, 1 / value};
}

Pair exact_sigmoid(double a) {
  const auto [growth, decay] = exact_exp(a);
  return {1 / (1 + decay), 1 / (1 + growth)};
}

Pair exact_expm1(double a) {
  return a < kTiny ? odd(a) : a > 200 ? Pair{kInfinity, -1} : Pair{std::expm1(a), std::expm1(-a)};
}

Pair exact_log(double a) {
  return {std::log(a), a == 0 ? -kInfinity : kNan};
}

Pair exact_log1p(double a) {
  return a < kTiny ? odd(a) : Pair{std::log1p(a), a > 1 ? kNan : std::log1p(-a)};
}

Pair exact_tanh(double a) {
  return odd(a < kTiny ? a : a > 20 ? 1 : std::tanh(a));
}

Pair exact_erf(double a) {
  return odd(a < kTiny ? a * 1.1283791670955126 : a > 6 ? 1 : std::erf(a));
}

Pair exact_sin(double a) {
  return odd(a < kTiny ? a : std::sin(a));
}

Pair exact_cos(double a) {
  const double value = a < kTiny ? 1 : std::cos(a);
  return {value, value};
}

/// For an odd function whose slope at 0 is 1.
template <double (*Function)(double)>
Pair exact_odd(double a) {
  return odd(a < kTiny ? a : Function(a));
}

template <double (*Function)(double)>
Pair exact_both(double a) {
  return {Function(a), Function(-a)};
}

/// A result whose magnitude exceeds a nonzero `Limit` counts as infinitely wrong.
template <float (*Function)(float), Pair (*Exact)(double), int Limit = 0>
Worst sweep(std::uint32_t stride) {
  Worst worst;
  for (std::uint64_t bits = 0; bits < 0x80000000; bits += stride) {
    const auto a = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    const Pair exact = std::isnan(a) ? odd(kNan) : Exact(a);
    for (const float x : {a, -a}) {
      const float actual = Function(x);
      const bool in_range = Limit == 0 || !(std::fabs(actual) > Limit);
      worst.update(in_range ? ulp_error(actual, exact[std::signbit(x) ? 1 : 0]) : kInfinity, x);
    }
  }
  return worst;
}

/// Here the error is the distance from exp, and any distance fails.
Worst sweep_exp_nonpositive(std::uint32_t stride) {
  Worst worst;
  for (std::uint64_t bits = 0; bits < 0x80000000; bits += stride) {
    const float x = -std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    const float expected = x < -87 ? 0 : numerics::exp(x);
    worst.update(ulp_error(numerics::exp_nonpositive(x), expected) == 0 ? 0 : kInfinity, x);
  }
  return worst;
}

/// Bases are random bit patterns, or near 1. Exponents aim across the whole range of results.
Worst sample_pow(std::uint32_t stride) {
  std::mt19937_64 random(1);
  Worst worst;
  for (std::uint64_t i = 0; i < 100'000'000; i += stride) {
    const std::uint64_t draw = random();
    const auto bits = static_cast<std::uint32_t>(draw);
    const auto x = std::bit_cast<float>(i % 2 == 0 ? bits : 0x3F400000 + (bits >> 9));
    const double log2_result = static_cast<double>(draw >> 32) * 0x1p-32 * 290 - 155;
    const auto aim = static_cast<float>(log2_result / std::log2(std::fabs(double{x})));
    const float y = x < 0 ? std::round(aim) : aim;
    worst.update(ulp_error(numerics::pow(x, y), std::pow(double{x}, double{y})), x, y);
  }
  return worst;
}

struct Entry {
  std::string_view name;
  Worst (*measure)(std::uint32_t stride);
};

constexpr std::array<Entry, 20> kEntries = {{
    {"exp", sweep<numerics::exp, exact_exp>},
    {"exp_nonpositive", sweep_exp_nonpositive},
    {"sigmoid", sweep<numerics::sigmoid, exact_sigmoid, 1>},
    {"tanh", sweep<numerics::tanh, exact_tanh, 1>},
    {"erf", sweep<numerics::erf, exact_erf, 1>},
    {"expm1", sweep<numerics::expm1, exact_expm1>},
    {"log", sweep<numerics::log, exact_log>},
    {"log1p", sweep<numerics::log1p, exact_log1p>},
    {"pow", sample_pow},
    {"sin", sweep<numerics::sin, exact_sin, 1>},
    {"cos", sweep<numerics::cos, exact_cos, 1>},
    {"tan", sweep<numerics::tan, exact_odd<::tan>>},
    {"asin", sweep<numerics::asin, exact_odd<::asin>>},
    {"acos", sweep<numerics::acos, exact_both<::acos>>},
    {"atan", sweep<numerics::atan, exact_odd<::atan>>},
    {"sinh", sweep<numerics::sinh, exact_odd<::sinh>>},
    {"cosh", sweep<numerics::cosh, exact_both<::cosh>>},
    {"asinh", sweep<numerics::asinh, exact_odd<::asinh>>},
    {"acosh", sweep<numerics::acosh, exact_both<::acosh>>},
    {"atanh", sweep<numerics::atanh, exact_odd<::atanh>>},
}};

int usage() {
  std::fputs("usage: sweep [--stride N] [NAME...]\nnames:", stderr);
  for (const Entry& entry : kEntries) {
    std::fprintf(stderr, " %s", entry.name.data());
  }
  std::fputs("\n", stderr);
  return 2;
}

}  // namespace

int main(int count, char** arguments) {
  std::uint32_t stride = 1;
  std::vector<Entry> chosen;
  for (int i = 1; i < count; ++i) {
    const std::string_view argument = arguments[i];
    const auto* entry = std::ranges::find(kEntries, argument, &Entry::name);
    if (entry != kEntries.end()) {
      chosen.push_back(*entry);
    } else if (argument == "--stride" && i + 1 < count) {
      const std::string_view text = arguments[++i];
      const char* end = text.data() + text.size();
      const auto parsed = std::from_chars(text.data(), end, stride);
      if (parsed.ec != std::errc{} || parsed.ptr != end || stride == 0) {
        return usage();
      }
    } else {
      return usage();
    }
  }
  if (chosen.empty()) {
    chosen.assign(kEntries.begin(), kEntries.end());
  }
  bool passed = true;
  for (const Entry& entry : chosen) {
    const Worst worst = entry.measure(stride);
    std::printf("%-16s %.4f ULP at %a", entry.name.data(), worst.error, double{worst.x});
    if (entry.measure == sample_pow) {
      std::printf(", %a", double{worst.y});
    }
    std::puts(worst.error <= kBound ? "" : "  OVER THE BOUND");
    std::fflush(stdout);
    passed = passed && worst.error <= kBound;
  }
  return passed ? 0 : 1;
}
