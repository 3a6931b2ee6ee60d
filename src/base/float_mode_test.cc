#include "base/float_mode.h"

#include <gtest/gtest.h>

#include <bit>
#include <cfenv>
#include <latch>
#include <limits>
#include "base/thread_team.h"

namespace samebit {
namespace {

#if defined(__x86_64__)
constexpr bool kCanFlush = true;
void flush_subnormals() {
  constexpr unsigned kFlushResultsAndOperands = 0x8040;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | kFlushResultsAndOperands);
}
#elif defined(__aarch64__)
constexpr bool kCanFlush = true;
void flush_subnormals() {
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | (1U << 24U)) : "memory");
}
#else
constexpr bool kCanFlush = false;
void flush_subnormals() {}
#endif

/// Volatile, so that the addition happens here and in the thread's present mode.
std::uint32_t bits_of_sum(float first, float second) {
  const volatile float left = first;
  const volatile float right = second;
  const volatile float sum = left + right;
  return std::bit_cast<std::uint32_t>(float{sum});
}

bool rounds_to_nearest() {
  return bits_of_sum(1, 0x1p-25F) == 0x3F800000 && bits_of_sum(1, 0x3p-25F) == 0x3F800001;
}

bool keeps_subnormals() {
  constexpr float kSmallest = std::numeric_limits<float>::denorm_min();
  return bits_of_sum(kSmallest, kSmallest) == 2;
}

class FloatMode : public ::testing::Test {
 protected:
  void SetUp() override { std::fegetenv(&saved_); }
  void TearDown() override { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

TEST_F(FloatMode, RoundsToNearestInsideAndRestoresTheHostsRounding) {
  for (const int rounding : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(rounding);
    ASSERT_FALSE(rounds_to_nearest());
    {
      const StandardFloatMode mode;
      EXPECT_TRUE(rounds_to_nearest());
      EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    }
    EXPECT_FALSE(rounds_to_nearest());
    EXPECT_EQ(std::fegetround(), rounding);
  }
}

TEST_F(FloatMode, KeepsSubnormalsInsideAndRestoresFlushing) {
  flush_subnormals();
  ASSERT_EQ(keeps_subnormals(), !kCanFlush);
  {
    const StandardFloatMode outer;
    {
      const StandardFloatMode inner;
    }
    EXPECT_TRUE(keeps_subnormals());
  }
  EXPECT_EQ(keeps_subnormals(), !kCanFlush);
}

TEST_F(FloatMode, LeavesTheHostsExceptionFlagsAsTheyWere) {
  std::feclearexcept(FE_ALL_EXCEPT);
  bits_of_sum(1, 0x1p-25F);
  {
    const StandardFloatMode mode;
    bits_of_sum(0x1p127F, 0x1p127F);
    EXPECT_NE(std::fetestexcept(FE_OVERFLOW), 0);
  }
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), FE_INEXACT);
}

TEST_F(FloatMode, IsStandardInWorkersWhateverTheyInherit) {
  std::fesetround(FE_UPWARD);
  flush_subnormals();
  ThreadTeam pool(2);
  const StandardFloatMode mode;
  std::latch both_running(2);
  pool.for_each(2, [&](std::int64_t, int) {
    both_running.arrive_and_wait();
    EXPECT_TRUE(rounds_to_nearest());
    EXPECT_TRUE(keeps_subnormals());
  });
}

}  // namespace
}  // namespace samebit
