#include "plan/arena.h"

#include <gtest/gtest.h>

#include <random>

#include "base/memory.h"

namespace samebit {
namespace {

TEST(Arena, NeedsOnlyTwoBuffersForAChain) {
  std::vector<Lifetime> chain;
  for (std::size_t kernel = 0; kernel < 100; ++kernel) {
    chain.push_back({1024, kernel, kernel + 1});
  }
  EXPECT_EQ(lay_out_arena(chain).size, 2048U);
}

TEST(Arena, NeverOverlapsBuffersThatAreInUseTogether) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Lifetime> buffers(random() % 40);
    for (Lifetime& buffer : buffers) {
      buffer.size = random() % 5 == 0 ? 0 : random() % 1000;
      buffer.first = random() % 20;
      buffer.last = buffer.first + random() % 8;
    }
    const ArenaLayout layout = lay_out_arena(buffers);
    for (std::size_t one = 0; one < buffers.size(); ++one) {
      ASSERT_EQ(layout.offsets[one] % kAlignment, 0U);
      ASSERT_LE(layout.offsets[one] + buffers[one].size, layout.size);
      for (std::size_t other = 0; other < one; ++other) {
        const bool meet_in_time =
            buffers[one].first <= buffers[other].last && buffers[other].first <= buffers[one].last;
        const bool meet_in_space =
            layout.offsets[one] < layout.offsets[other] + buffers[other].size &&
            layout.offsets[other] < layout.offsets[one] + buffers[one].size;
        ASSERT_FALSE(meet_in_time && meet_in_space) << "trial " << trial;
      }
    }
  }
}

}  // namespace
}  // namespace samebit
