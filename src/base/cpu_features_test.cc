#include "base/cpu_features.h"

#include <gtest/gtest.h>

namespace samebit {
namespace {

// Linux has a bit for each letter of the instruction set's name.
constexpr std::uint64_t kImafdc = 0x112D;
constexpr std::uint64_t kImafdcv = 0x20112D;

TEST(RiscVVectors, CountOnlyIfTheCpuTakesATypeOfVersionOne) {
  EXPECT_TRUE(has_ratified_vectors(kImafdcv, [] { return 0xC0; }));
  EXPECT_FALSE(has_ratified_vectors(kImafdcv, [] { return std::uint64_t{1} << 63U; }));
}

TEST(RiscVVectors, AreNotTriedOnACpuThatWouldTrap) {
  EXPECT_FALSE(has_ratified_vectors(kImafdc, [] {
    ADD_FAILURE() << "a vector instruction was run";
    return 0;
  }));
}

}  // namespace
}  // namespace samebit
