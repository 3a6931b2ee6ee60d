#include "numerics/convert.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

namespace samebit::numerics {
namespace {

constexpr double kWideInfinity = std::numeric_limits<double>::infinity();
constexpr double kWideNan = std::numeric_limits<double>::quiet_NaN();

/// The facts come from ONNX's descriptions of the formats.
struct Facts {
  const char* name;
  FloatFormat format;
  double smallest;
  double largest;
  int nan_count;
  double overflow;  // Without saturation.
};

const std::array<Facts, 7> kFormats = {{
    {"float16", kFloat16Format, 0x1p-24, 65504, 2046, kWideInfinity},
    {"bfloat16", kBFloat16Format, 0x1p-133, 0x1.fep127, 254, kWideInfinity},
    {"e4m3fn", kFloat8E4M3FnFormat, 0x1p-9, 448, 2, kWideNan},
    {"e4m3fnuz", kFloat8E4M3FnuzFormat, 0x1p-10, 240, 1, kWideNan},
    {"e5m2", kFloat8E5M2Format, 0x1p-16, 57344, 6, kWideInfinity},
    {"e5m2fnuz", kFloat8E5M2FnuzFormat, 0x1p-17, 57344, 1, kWideNan},
    {"e2m1", kFloat4E2M1Format, 0.5, 6, 0, 6},
}};

/// The nonnegative finite values, in order: the step doubles with each binade of normal numbers.
std::vector<double> values_of(const Facts& facts) {
  std::vector<double> values;
  double step = facts.smallest;
  for (double value = 0; value <= facts.largest; value += step) {
    values.push_back(value);
    if (value == std::ldexp(step, facts.format.mantissa_bits + 1)) {
      step *= 2;
    }
  }
  return values;
}

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b;
}

TEST(SmallFloats, DecodeToEveryValueOfTheFormat) {
  for (const Facts& facts : kFormats) {
    SCOPED_TRACE(facts.name);
    const std::vector<double> values = values_of(facts);
    ASSERT_EQ(values.size(), facts.format.largest + 1u);
    for (std::uint16_t code = 1; code <= facts.format.largest; ++code) {
      ASSERT_EQ(decode(facts.format, code), values[code]);
      ASSERT_EQ(decode(facts.format, code | facts.format.sign_bit), -values[code]);
    }
    int nan_count = 0;
    for (int code = 0; code < 2 * facts.format.sign_bit; ++code) {
      const float value = decode(facts.format, static_cast<std::uint16_t>(code));
      nan_count += std::bit_cast<std::uint32_t>(value) == 0x7FC00000 ? 1 : 0;
    }
    EXPECT_EQ(nan_count, facts.nan_count);
  }
}

template <class Float>
void expect_nearest_even(const Facts& facts) {
  const std::vector<double> values = values_of(facts);
  for (std::size_t code = 1; code < values.size(); ++code) {
    const auto value = static_cast<Float>(values[code]);
    const auto middle = static_cast<Float>((values[code - 1] + values[code]) / 2);
    ASSERT_EQ(encode(facts.format, value), code);
    ASSERT_EQ(encode(facts.format, -value), code | facts.format.sign_bit);
    ASSERT_EQ(encode(facts.format, middle), code - code % 2);
    ASSERT_EQ(encode(facts.format, std::nextafter(middle, Float{0})), code - 1);
    ASSERT_EQ(encode(facts.format, std::nextafter(middle, value)), code);
  }
  EXPECT_EQ(encode(facts.format, std::numeric_limits<Float>::denorm_min()), 0);
}

TEST(SmallFloats, EncodeToNearestEvenAroundEveryMidpoint) {
  for (const Facts& facts : kFormats) {
    SCOPED_TRACE(facts.name);
    expect_nearest_even<float>(facts);
    expect_nearest_even<double>(facts);
  }
}

TEST(SmallFloats, OverflowFollowsTheSaturateFlag) {
  for (const Facts& facts : kFormats) {
    SCOPED_TRACE(facts.name);
    for (const double value : {1.25 * facts.largest, 1e300, kWideInfinity}) {
      for (const double sign : {1.0, -1.0}) {
        const FloatFormat& format = facts.format;
        EXPECT_EQ(decode(format, encode(format, sign * value, true)), sign * facts.largest);
        EXPECT_PRED2(same, decode(format, encode(format, sign * value)), sign * facts.overflow);
      }
    }
  }
}

TEST(SmallFloats, OverflowIsJudgedAfterRounding) {
  EXPECT_EQ(encode(kFloat16Format, 65519.99f), 0x7BFF);
  EXPECT_EQ(encode(kFloat16Format, 65520.0f), 0x7C00);
  EXPECT_EQ(encode(kFloat8E4M3FnFormat, 464.0), 0x7E);
  EXPECT_EQ(encode(kFloat8E4M3FnFormat, 464.001), 0x7F);
}

TEST(SmallFloats, EveryNanEncodesToOneCode) {
  const std::array<int, 7> codes = {0x7E00, 0x7FC0, 0x7F, 0x80, 0x7E, 0x80, 0x8};
  for (std::size_t i = 0; i < kFormats.size(); ++i) {
    EXPECT_EQ(encode(kFormats[i].format, -kWideNan, true), codes[i]);
    EXPECT_EQ(encode(kFormats[i].format, std::bit_cast<float>(0x7F800001)), codes[i]);
  }
}

TEST(SmallFloats, MinusZeroSurvivesWhereTheFormatHasOne) {
  EXPECT_EQ(encode(kFloat16Format, -1e-30), 0x8000);
  EXPECT_TRUE(std::signbit(decode(kFloat16Format, 0x8000)));
  EXPECT_EQ(encode(kFloat8E4M3FnuzFormat, -1e-30), 0);
  EXPECT_EQ(encode(kFloat8E5M2FnuzFormat, -0.0f), 0);
}

TEST(SmallFloats, WideIntegersRoundOnce) {
  // Through double, the last bit would be lost and the tie would go down.
  constexpr std::int64_t kTie = (std::int64_t{1} << 62) + (std::int64_t{1} << 54);
  EXPECT_EQ(decode(kBFloat16Format, encode(kBFloat16Format, kTie)), 0x1p62f);
  EXPECT_EQ(decode(kBFloat16Format, encode(kBFloat16Format, kTie + 1)), 0x1.02p62f);
  EXPECT_EQ(decode(kBFloat16Format, encode(kBFloat16Format, -kTie - 1)), -0x1.02p62f);
  EXPECT_EQ(decode(kBFloat16Format, encode(kBFloat16Format, INT64_MIN)), -0x1p63f);
  EXPECT_EQ(decode(kBFloat16Format, encode(kBFloat16Format, UINT64_MAX)), 0x1p64f);
}

TEST(E8m0, RoundsByMode) {
  struct Case {
    double value;
    float up, down, nearest;
  };
  for (const Case& c : {Case{1, 1, 1, 1}, Case{1.1, 2, 1, 1}, Case{1.5, 2, 1, 2},
                        Case{-3.5, 4, 2, 4}, Case{0x1.2p-127, 0x1p-126f, 0x1p-127f, 0x1p-127f},
                        Case{0x1p127, 0x1p127f, 0x1p127f, 0x1p127f}}) {
    EXPECT_EQ(decode_e8m0(encode_e8m0(c.value, RoundMode::kUp, false)), c.up);
    EXPECT_EQ(decode_e8m0(encode_e8m0(c.value, RoundMode::kDown, false)), c.down);
    EXPECT_EQ(decode_e8m0(encode_e8m0(c.value, RoundMode::kNearest, false)), c.nearest);
  }
}

TEST(E8m0, OutOfRangeSaturatesOrGivesNan) {
  for (const double value : {0.0, 1e-50, 0x1.1p127, kWideInfinity}) {
    EXPECT_EQ(encode_e8m0(value, RoundMode::kUp, true), value < 1 ? 0 : 0xFE);
    EXPECT_EQ(encode_e8m0(value, RoundMode::kNearest, false), 0xFF);
  }
  EXPECT_TRUE(std::isnan(decode_e8m0(encode_e8m0(kWideNan, RoundMode::kUp, true))));
}

TEST(SaturatingCast, TruncatesSaturatesAndSendsNanToZero) {
  EXPECT_EQ(saturating_cast<std::int8_t>(-2.9f), -2);
  EXPECT_EQ(saturating_cast<std::int8_t>(127.9f), 127);
  EXPECT_EQ(saturating_cast<std::int8_t>(-128.9), -128);
  EXPECT_EQ(saturating_cast<std::uint8_t>(-0.5f), 0);
  EXPECT_EQ(saturating_cast<std::uint8_t>(256.0), 255);
  EXPECT_EQ(saturating_cast<std::int32_t>(0x1.fffffep30f), 2147483520);
  EXPECT_EQ(saturating_cast<std::int32_t>(0x1p31f), INT32_MAX);
  EXPECT_EQ(saturating_cast<std::int64_t>(-kWideInfinity), INT64_MIN);
  EXPECT_EQ(saturating_cast<std::uint64_t>(0x1p63f), std::uint64_t{1} << 63);
  EXPECT_EQ(saturating_cast<std::uint64_t>(0x1p64), UINT64_MAX);
  EXPECT_EQ(saturating_cast<std::int64_t>(kWideNan), 0);
}

}  // namespace
}  // namespace samebit::numerics
