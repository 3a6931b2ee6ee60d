#include "base/pages.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/memory.h"

namespace samebit {
namespace {

TEST(WeightRegion, KeepsEachBlockIntactWhileItsNeighboursComeAndGo) {
  std::vector<std::pair<std::shared_ptr<std::byte>, std::size_t>> blocks;
  const auto contents = [&](std::size_t index) {
    return std::span(blocks[index].first.get(), blocks[index].second);
  };
  {
    const WeightRegion region;
    for (std::size_t index = 0; index < 12; ++index) {
      const std::size_t size = 130'001 + index * 70'003;
      blocks.emplace_back(allocate_bytes(size), size);
      std::ranges::fill(contents(index), static_cast<std::byte>(index + 1));
      // One that is the last when it goes, and then one that is not.
      std::fill_n(allocate_bytes(size).get(), size, std::byte{0xFF});
      if (index % 3 == 2) {
        blocks[index - 1] = {};
      }
    }
  }
  blocks.back() = {};
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    EXPECT_EQ(std::ranges::count(contents(index), static_cast<std::byte>(index + 1)),
              std::ssize(contents(index)));
  }
}

TEST(WeightRegion, PutsLargeBlocksSideBySideOnlyWhileItExists) {
  constexpr std::size_t kSize = 1 << 18;
  {
    const WeightRegion region;
    const std::shared_ptr<std::byte> first = allocate_bytes(kSize);
    EXPECT_EQ(allocate_bytes(kSize).get(), first.get() + kSize);
  }
  EXPECT_EQ(WeightRegion::allocate(kSize), nullptr);
}

}  // namespace
}  // namespace samebit
