#include "base/memory.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "base/format.h"
#include "base/pages.h"

namespace samebit {
namespace {

/// On RISC-V, libstdc++ keeps a mutex with the counts.
constexpr std::size_t kHeaderSize = 96;

/// Puts a shared_ptr's counts at the head of the block that it owns, and frees the block with them.
/// A tensor then costs one allocation and not two.
template <class Counts>
struct HeaderAllocator {
  using value_type = Counts;  // NOLINT(*-identifier-naming): the standard's name.

  explicit HeaderAllocator(void* start) : block(start) {}
  template <class Other>
  explicit HeaderAllocator(const HeaderAllocator<Other>& other) : block(other.block) {}

  Counts* allocate(std::size_t /*count*/) const {
    static_assert(sizeof(Counts) <= kHeaderSize);
    return static_cast<Counts*>(block);
  }
  static void deallocate(Counts* header, std::size_t /*count*/) { std::free(header); }
  bool operator==(const HeaderAllocator& other) const = default;

  void* block;
};

/// Rounds a large size up by at most an eighth. malloc maps fresh pages for a block that is larger
/// than any it has taken back, which a decoder's growing cache would be at every token.
std::size_t size_class(std::size_t size) {
  constexpr std::size_t kSmallest = std::size_t{64} << 10U;
  return size < kSmallest ? size : round_up(size, std::bit_floor(size) / 8);
}

}  // namespace

std::shared_ptr<std::byte> allocate_bytes(std::size_t size) {
  if (std::shared_ptr<std::byte> weights = WeightRegion::allocate(size)) {
    return weights;
  }
  // Aligning by hand keeps small tensors on malloc's fast path, which aligned_alloc misses.
  const std::size_t length = size_class(kHeaderSize + kAlignment + size);
  void* const block = length > size ? std::malloc(length) : nullptr;
  if (block == nullptr) {
    fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes", size);
  }
  void* start = static_cast<std::byte*>(block) + kHeaderSize;
  std::size_t space = length - kHeaderSize;
  std::align(kAlignment, size, start, space);
  prefer_huge_pages(start, size);
  return {static_cast<std::byte*>(start), [](std::byte*) {}, HeaderAllocator<std::byte>(block)};
}

Tensor aligned(const Tensor& tensor) {
  const std::size_t alignment = std::clamp<std::size_t>(size_of(tensor.type()), 1, 8);
  return reinterpret_cast<std::uintptr_t>(tensor.data()) % alignment == 0 ? tensor : tensor.clone();
}

}  // namespace samebit
