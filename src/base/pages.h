// Memory that comes straight from the system, in huge pages where it has them. One huge page costs
// one fault instead of 512, and kernels that stream weights miss the TLB without them.
#pragma once

#include <cstddef>
#include <memory>

namespace samebit {

/// Like allocate_bytes, for a block that is used for long. What is never touched costs nothing.
std::shared_ptr<std::byte> allocate_pages(std::size_t size);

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
