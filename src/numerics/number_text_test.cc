#include "numerics/number_text.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>

namespace samebit::numerics {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

TEST(NumberText, FloatsAreShortAndPlainAtOrdinarySizes) {
  EXPECT_EQ(float_to_text(0.1f), "0.1");
  EXPECT_EQ(float_to_text(double{0.1f}), "0.10000000149011612");
  EXPECT_EQ(float_to_text(-0.0f), "-0");
  EXPECT_EQ(float_to_text(100000.0f), "100000");
  EXPECT_EQ(float_to_text(1e11f), "99999997952");
  EXPECT_EQ(float_to_text(8388607.5f), "8388607.5");
  EXPECT_EQ(float_to_text(1e-4f), "0.0001");
  EXPECT_EQ(float_to_text(9e-5f), "9e-05");
  EXPECT_EQ(float_to_text(1e16), "1e+16");
  EXPECT_EQ(float_to_text(-kUnbounded), "-INF");
  EXPECT_EQ(float_to_text(-std::nan("")), "NaN");
}

TEST(NumberText, EveryFloatReadsBackAsItself) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    const auto single = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (!std::isnan(single)) {
      ASSERT_EQ(number_from_text<float>(float_to_text(single)), single);
      ASSERT_EQ(number_from_text<double>(float_to_text(single / 3.0)), single / 3.0);
    }
  }
  EXPECT_EQ(number_from_text<double>("5e-324"), std::numeric_limits<double>::denorm_min());
}

TEST(NumberText, Float32RoundsOnce) {
  // Just above the tie between 2^24 and 2^24 + 2, and exactly on it once rounded to double.
  EXPECT_EQ(number_from_text<float>("16777217.00000000000001"), 16777218.0f);
}

TEST(NumberText, OutOfRangeFloatsGiveInfinityOrZero) {
  EXPECT_EQ(number_from_text<float>("-1e39"), -kUnbounded);
  EXPECT_EQ(number_from_text<float>("1" + std::string(60, '0') + "e-3"), kUnbounded);
  EXPECT_EQ(number_from_text<float>("0." + std::string(60, '0') + "1e+3"), 0);
  EXPECT_EQ(number_from_text<double>("1" + std::string(400, '0')), kUnbounded);
  EXPECT_EQ(number_from_text<double>("1E99999999999999999999"), kUnbounded);
  EXPECT_EQ(number_from_text<double>("1e-99999999999999999999"), 0);
  EXPECT_TRUE(std::signbit(number_from_text<double>("-1e-400").value()));
}

TEST(NumberText, SignsSpacesAndSpecialValuesAreRead) {
  EXPECT_EQ(number_from_text<double>(" +1.5\n"), 1.5);
  EXPECT_EQ(number_from_text<double>("+iNf"), kUnbounded);
  EXPECT_TRUE(std::isnan(number_from_text<double>("NaN").value()));
  EXPECT_EQ(number_from_text<std::uint64_t>("18446744073709551615"), UINT64_MAX);
}

TEST(NumberText, AnythingElseIsRefused) {
  for (const char* text : {"", " ", "+", "+-1", "1,5", "1 2", "0x10", "1e", "one"}) {
    EXPECT_EQ(number_from_text<double>(text), std::nullopt) << text;
  }
  EXPECT_EQ(number_from_text<std::int64_t>("1.5"), std::nullopt);
  EXPECT_EQ(number_from_text<std::int64_t>("9223372036854775808"), std::nullopt);
}

}  // namespace
}  // namespace samebit::numerics
