#include "numerics/random.h"

#include <gtest/gtest.h>

namespace samebit::numerics {
namespace {

// From the file kat_vectors of Random123, the library of Philox's authors.
TEST(Philox, GivesThePublishedKnownAnswers) {
  EXPECT_EQ(philox({0, 0, 0, 0}, 0), (PhiloxBlock{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}));
  EXPECT_EQ(philox({0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF}, 0xFFFFFFFF'FFFFFFFF),
            (PhiloxBlock{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}));
  EXPECT_EQ(philox({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}, 0x299F31D0'A4093822),
            (PhiloxBlock{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}));
}

TEST(RandomStream, DependsOnBothHalvesOfEachArgument) {
  const double base = RandomStream(0, 0, 0).uniform(0);
  for (const std::uint64_t bit : {std::uint64_t{1}, std::uint64_t{1} << 63}) {
    EXPECT_NE(RandomStream(bit, 0, 0).uniform(0), base);
    EXPECT_NE(RandomStream(0, bit, 0).uniform(0), base);
    EXPECT_NE(RandomStream(0, 0, bit).uniform(0), base);
    EXPECT_NE(RandomStream(0, 0, 0).uniform(bit), base);
  }
}

}  // namespace
}  // namespace samebit::numerics
