// Memory for large outputs, which comes back when the caller releases them. A decoder whose cache
// grows releases all of it at each token, and malloc would give the pages back to the system.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/fork.h"

namespace samebit {

/// It must be owned by a shared_ptr. Its blocks may outlive it, and any thread may release them.
class ReleasedBlocks : public std::enable_shared_from_this<ReleasedBlocks> {
 public:
  /// A released block of about this size, or else a new one with some room to grow.
  std::shared_ptr<std::byte> take(std::size_t size);

  /// From now on, no more is kept than was taken since the last call. So the blocks of a run whose
  /// shapes do not come again are freed by the next run.
  void finish_run();

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t size = 0;
  };

  template <class Counts>
  struct Lease;

  Block find(std::size_t size);
  void release(Block block) noexcept;
  void trim();

  ForkSafeMutex mutex_;
  /// The oldest first.
  std::vector<Block> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t most_bytes_ = 0;
  std::size_t taken_bytes_ = 0;
};

}  // namespace samebit
