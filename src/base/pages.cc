#include "base/pages.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <new>
#include <utility>

#include "base/format.h"
#include "base/idle_memory.h"
#include "base/memory.h"
#include "base/os.h"

namespace samebit {
namespace {

using os::kHugePage;

/// Sums of a few such sizes cannot overflow.
constexpr std::size_t kLargestBlock = std::numeric_limits<std::size_t>::max() / 4;

thread_local WeightRegion* current_region = nullptr;

/// Maps whole, aligned huge pages. Null if the system refuses.
std::shared_ptr<std::byte> map_pages(std::size_t size) {
  return size > kLargestBlock ? nullptr : os::map_huge_pages(round_up(size, kHugePage));
}

std::shared_ptr<std::byte> try_uncharged_pages(std::size_t size) {
  if (std::shared_ptr<std::byte> pages = size < kHugePage ? nullptr : map_pages(size)) {
    return pages;
  }
  auto* block =
      static_cast<std::byte*>(operator new(size, std::align_val_t{kAlignment}, std::nothrow));
  return {block, [](std::byte* start) { operator delete(start, std::align_val_t{kAlignment}); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate_pages(std::size_t size) {
  std::shared_ptr<std::byte> pages = size < kHugePage / 2 ? nullptr : map_pages(size);
  if (!pages) {
    return allocate_bytes(size);
  }
  charge_memory(size);  // Nothing of it has been touched.
  return {pages.get(), [pages, size](std::byte*) { refund_memory(size); }};
}

std::shared_ptr<std::byte> allocate_uncharged_pages(std::size_t size) {
  std::shared_ptr<std::byte> pages = try_uncharged_pages(size);
  if (!pages) {
    release_idle_memory();
    pages = try_uncharged_pages(size);
  }
  if (!pages) {
    fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes", size);
  }
  return pages;
}

MemoryCharge::MemoryCharge(std::size_t size) : size_(size) {
  if (size > 0) {
    charge_memory(size);
  }
}

MemoryCharge::~MemoryCharge() {
  refund_memory(size_);
}

void MemoryCharge::refund(std::size_t size) {
  size_ -= size;
  refund_memory(size);
}

/// Pages from which blocks are cut in turn. Any thread may give one back.
class WeightRegion::Chunk {
 public:
  Chunk(std::shared_ptr<std::byte> pages, std::size_t size)
      : pages_(std::move(pages)), size_(size) {}

  std::byte* take(std::size_t size) {
    return size > size_ - used_ ? nullptr : pages_.get() + used_.fetch_add(size);
  }

  /// The newest block's pages are reused for the next, so a temporary copy faults in no new ones.
  void give_back(std::byte* block, std::size_t size) {
    const auto begin = static_cast<std::size_t>(block - pages_.get());
    if (std::size_t end = begin + size; !used_.compare_exchange_strong(end, begin)) {
      discard(begin, begin + size);
    }
  }

  /// Discards the unused end. No more blocks can be taken, and those given back are discarded too.
  void close() { discard(used_.exchange(kLargestBlock), size_); }

 private:
  /// The hint covers whole huge pages, so that it splits the mapping into few parts.
  void discard(std::size_t begin, std::size_t end) {
    const std::size_t first = begin / kHugePage * kHugePage;
    os::avoid_huge_pages(pages_.get() + first, round_up(end, kHugePage) - first);
    os::discard_pages(pages_.get() + begin, end - begin);
  }

  std::shared_ptr<std::byte> pages_;
  std::size_t size_;
  std::atomic<std::size_t> used_ = 0;
};

WeightRegion::WeightRegion() : outer_(std::exchange(current_region, this)) {}

WeightRegion::~WeightRegion() {
  if (chunk_) {
    chunk_->close();
  }
  current_region = outer_;
}

std::shared_ptr<std::byte> WeightRegion::allocate(std::size_t size) {
  constexpr std::size_t kSmallestBlock = std::size_t{128} << 10U;
  constexpr std::size_t kChunkSize = std::size_t{64} << 20U;
  if (size < kSmallestBlock || size > kLargestBlock || current_region == nullptr) {
    return nullptr;
  }
  size = round_up(size, kAlignment);
  std::shared_ptr<Chunk>& chunk = current_region->chunk_;
  expect_memory(static_cast<double>(size));
  std::byte* block = chunk ? chunk->take(size) : nullptr;
  if (block == nullptr) {
    const std::size_t chunk_size = round_up(std::max(size, kChunkSize), kHugePage);
    std::shared_ptr<std::byte> pages = map_pages(chunk_size);
    if (!pages) {
      return nullptr;
    }
    const auto full = std::exchange(chunk, std::make_shared<Chunk>(std::move(pages), chunk_size));
    if (full) {
      full->close();
    }
    block = chunk->take(size);
  }
  charge_memory(size);
  return {block, [chunk, size](std::byte* start) {
            chunk->give_back(start, size);
            refund_memory(size);
          }};
}

}  // namespace samebit
