#include "runtime/released_blocks.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <new>
#include <utility>

#include "base/memory.h"

namespace samebit {
namespace {

constexpr std::size_t kCountsBytes = 3 * kAlignment;

}  // namespace

/// Puts a shared_ptr's counts at the head of a block, and gives the block back when they go. So a
/// block that is used again costs no allocation at all.
template <class Counts>
struct ReleasedBlocks::Lease {
  using value_type = Counts;  // NOLINT(*-identifier-naming): the standard's name.

  Lease(std::weak_ptr<ReleasedBlocks> owner, Block leased)
      : pool(std::move(owner)), block(std::move(leased)) {}
  template <class Other>
  explicit Lease(const Lease<Other>& other) : pool(other.pool), block(other.block) {}

  Counts* allocate(std::size_t /*count*/) const {
    static_assert(sizeof(Counts) <= kCountsBytes);
    return reinterpret_cast<Counts*>(block.memory.get());
  }
  void deallocate(Counts* /*counts*/, std::size_t /*count*/) const {
    if (const std::shared_ptr<ReleasedBlocks> alive = pool.lock()) {
      alive->release(block);
    }
  }
  bool operator==(const Lease& other) const { return block.memory == other.block.memory; }

  std::weak_ptr<ReleasedBlocks> pool;
  Block block;
};

std::shared_ptr<std::byte> ReleasedBlocks::take(std::size_t size) {
  // allocate_bytes() adds a header of its own, and rounds the sum up to such a size itself.
  constexpr std::size_t kHeaderRoom = 4 * kAlignment;
  const std::size_t room =
      round_up(kHeaderRoom + kCountsBytes + size, std::bit_floor(size) / 8) - kHeaderRoom;
  Block block = find(room);
  if (!block.memory) {
    block = {allocate_bytes(room), room};
  }
  std::byte* const start = block.memory.get() + kCountsBytes;
  return {start, [](std::byte*) {}, Lease<std::byte>(weak_from_this(), std::move(block))};
}

ReleasedBlocks::Block ReleasedBlocks::find(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  taken_bytes_ += size;
  if (const auto found = std::ranges::find(idle_, size, &Block::size); found != idle_.end()) {
    Block block = std::move(*found);
    idle_.erase(found);
    idle_bytes_ -= size;
    return block;
  }
  // The shapes have changed. Old blocks make way, so that they do not add to the peak.
  for (std::size_t freed = 0; freed < size && !idle_.empty(); idle_.erase(idle_.begin())) {
    freed += idle_.front().size;
    idle_bytes_ -= idle_.front().size;
  }
  return {};
}

void ReleasedBlocks::release(Block block) noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    idle_bytes_ += idle_.emplace_back(std::move(block)).size;
  } catch (const std::bad_alloc&) {
    return;  // The block is freed instead.
  }
  trim();
}

void ReleasedBlocks::finish_run() {
  const std::scoped_lock lock(mutex_);
  most_bytes_ = std::exchange(taken_bytes_, 0);
  trim();
}

void ReleasedBlocks::trim() {
  for (; idle_bytes_ > most_bytes_; idle_.erase(idle_.begin())) {
    idle_bytes_ -= idle_.front().size;
  }
}

}  // namespace samebit
