#include "plan/arena.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "base/format.h"
#include "base/memory.h"

namespace samebit {

// In order of first use, each buffer takes the lowest gap that fits. Low addresses are then reused
// constantly, and stay in the cache.
ArenaLayout lay_out_arena(std::span<const Lifetime> buffers) {
  struct Occupant {
    std::size_t begin;
    std::size_t end;
    std::size_t last;
  };
  std::vector<std::size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t index) { return std::pair(buffers[index].first, index); });

  ArenaLayout layout{std::vector<std::size_t>(buffers.size())};
  std::vector<Occupant> occupants;  // By rising address.
  for (const std::size_t index : order) {
    const Lifetime& buffer = buffers[index];
    std::erase_if(occupants,
                  [&](const Occupant& occupant) { return occupant.last < buffer.first; });
    const std::size_t size = round_up(buffer.size, kAlignment);
    std::size_t begin = 0;
    auto next = occupants.begin();
    for (; next != occupants.end() && next->begin - begin < size; ++next) {
      begin = next->end;
    }
    if (size > std::numeric_limits<std::size_t>::max() - begin) {
      fail(ErrorCode::kOutOfMemory, "the intermediate tensors do not fit in the address space");
    }
    occupants.insert(next, {begin, begin + size, buffer.last});
    layout.offsets[index] = begin;
    layout.size = std::max(layout.size, begin + size);
  }
  return layout;
}

}  // namespace samebit
