// Memory that comes straight from the system, in huge pages where it has them. One huge page costs
// one fault instead of 512, and kernels that stream weights miss the TLB without them.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace samebit {

/// Like allocate_bytes, for a long-lived block. Pages that are never touched cost nothing.
std::shared_ptr<std::byte> allocate_pages(std::size_t size);

/// As allocate_pages, but the caller counts the block towards Limit::kMemory, with a MemoryCharge.
std::shared_ptr<std::byte> allocate_uncharged_pages(std::size_t size);

/// Counts bytes towards Limit::kMemory while it lives. Any thread may refund some of them early.
class MemoryCharge {
 public:
  explicit MemoryCharge(std::size_t size = 0);
  ~MemoryCharge();
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;

  void refund(std::size_t size);
  void swap(MemoryCharge& other) noexcept { size_ = other.size_.exchange(size_); }

 private:
  std::atomic<std::size_t> size_;
};

/// While one exists, the large blocks that allocate_bytes gives to this thread lie side by side.
/// So weights share huge pages, though most are smaller than one. The blocks may outlive it.
class WeightRegion {
 public:
  WeightRegion();
  ~WeightRegion();
  WeightRegion(const WeightRegion&) = delete;
  WeightRegion& operator=(const WeightRegion&) = delete;

  /// Null if this thread has no region, if the block is small, or if the system refuses.
  static std::shared_ptr<std::byte> allocate(std::size_t size);

 private:
  class Chunk;

  WeightRegion* outer_;
  std::shared_ptr<Chunk> chunk_;
};

}  // namespace samebit
