#include "base/pages.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "base/memory.h"
#include "base/os.h"

namespace samebit {
namespace {

/// Whether Linux lists the mapping that holds this byte as one that wants huge pages.
bool wants_huge_pages(const std::byte* byte) {
  const auto address = reinterpret_cast<std::uintptr_t>(byte);
  std::ifstream mappings("/proc/self/smaps");
  bool holds = false;
  for (std::string line; std::getline(mappings, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    if ((std::istringstream(line) >> std::hex >> begin >> dash >> end) && dash == '-') {
      holds = begin <= address && address < end;
    } else if (holds && line.starts_with("VmFlags:")) {
      return line.find(" hg") != std::string::npos;
    }
  }
  return false;
}

TEST(WeightRegion, KeepsTheSystemFromFillingItsGapsAndItsUnusedEnd) {
  constexpr std::size_t kSmall = 1 << 18;
  std::shared_ptr<std::byte> block;
  {
    const WeightRegion region;
    const std::shared_ptr<std::byte> gap = allocate_bytes(kSmall);
    block = allocate_bytes(2 * os::kHugePage);
    if (!wants_huge_pages(block.get())) {
      GTEST_SKIP() << "this system has no transparent huge pages";
    }
  }
  const std::byte* const start = block.get() - kSmall;
  EXPECT_FALSE(wants_huge_pages(start));
  EXPECT_TRUE(wants_huge_pages(start + os::kHugePage));
  EXPECT_FALSE(wants_huge_pages(start + 2 * os::kHugePage + kSmall));
}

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
