#include "base/memory.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "base/format.h"
#include "base/idle_memory.h"
#include "base/limits.h"
#include "base/os.h"
#include "base/pages.h"

#ifdef SAMEBIT_HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace samebit {
namespace {

/// On RISC-V, libstdc++ keeps a mutex with the counts.
constexpr std::size_t kHeaderSize = 96;

/// Puts a shared_ptr's counts at the head of the block that it owns, and frees the block with them.
/// A tensor then costs one allocation and not two.
template <class Counts>
struct HeaderAllocator {
  using value_type = Counts;  // NOLINT(*-identifier-naming): the standard's name.

  HeaderAllocator(void* start, std::size_t size) : block(start), length(size) {}
  template <class Other>
  explicit HeaderAllocator(const HeaderAllocator<Other>& other)
      : block(other.block), length(other.length) {}

  Counts* allocate(std::size_t /*count*/) const {
    static_assert(sizeof(Counts) <= kHeaderSize);
    return static_cast<Counts*>(block);
  }
  void deallocate(Counts* header, std::size_t /*count*/) const {
    refund_memory(length);
    std::free(header);
  }
  bool operator==(const HeaderAllocator& other) const = default;

  void* block;
  std::size_t length;
};

/// Rounds a large size up by at most an eighth. malloc maps fresh pages for a block that is larger
/// than any it has taken back, which a decoder's growing cache would be at every token.
std::size_t size_class(std::size_t size) {
  constexpr std::size_t kSmallest = std::size_t{64} << 10U;
  return size < kSmallest ? size : round_up(size, std::bit_floor(size) / 8);
}

/// Poisons the padding around a tensor: AddressSanitizer itself knows only the ends of the block.
void forbid([[maybe_unused]] const void* begin, [[maybe_unused]] const void* end) {
#ifdef SAMEBIT_HAS_ADDRESS_SANITIZER
  ASAN_POISON_MEMORY_REGION(begin, static_cast<const char*>(end) - static_cast<const char*>(begin));
#endif
}

std::atomic<std::uint64_t> memory_in_use = 0;

[[noreturn]] void refuse_memory(double size) {
  fail(ErrorCode::kOutOfMemory, "cannot allocate {:.0f} bytes beside the {} in use, past {}", size,
       memory_in_use.load(), to_string(Limit::kMemory));
}

bool try_to_charge(std::size_t size) {
  const std::uint64_t allowed = limit(Limit::kMemory);
  if (size > allowed) {
    return false;
  }
  if (memory_in_use.fetch_add(size, std::memory_order_relaxed) <= allowed - size) {
    return true;
  }
  refund_memory(size);
  return false;
}

/// Whether `attempt` succeeds, at once or after idle memory has been released.
template <class Attempt>
bool succeeds_with_idle_memory(const Attempt& attempt) {
  if (attempt()) {
    return true;
  }
  release_idle_memory();
  return attempt();
}

}  // namespace

void charge_memory(std::size_t size) {
  if (!succeeds_with_idle_memory([=] { return try_to_charge(size); })) {
    refuse_memory(static_cast<double>(size));
  }
}

void refund_memory(std::size_t size) {
  memory_in_use.fetch_sub(size, std::memory_order_relaxed);
}

void expect_memory(double size) {
  const auto fits = [=] {
    return !(size + static_cast<double>(memory_in_use.load(std::memory_order_relaxed)) >
             static_cast<double>(limit(Limit::kMemory)));
  };
  if (!succeeds_with_idle_memory(fits)) {
    refuse_memory(size);
  }
}

std::shared_ptr<std::byte> allocate_bytes(std::size_t size) {
  if (std::shared_ptr<std::byte> weights = WeightRegion::allocate(size)) {
    return weights;
  }
  // Aligning by hand keeps small tensors on malloc's fast path, which aligned_alloc misses.
  const std::size_t length = size_class(kHeaderSize + kAlignment + size);
  charge_memory(length);
  void* block = nullptr;
  const auto ask_system = [&] {
    block = std::malloc(length);
    return block != nullptr;
  };
  if (length <= size || !succeeds_with_idle_memory(ask_system)) {
    refund_memory(length);
    fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes", size);
  }
  void* start = static_cast<std::byte*>(block) + kHeaderSize;
  std::size_t space = length - kHeaderSize;
  std::align(kAlignment, size, start, space);
  os::prefer_huge_pages(start, size);
  forbid(static_cast<std::byte*>(block) + kHeaderSize, start);
  forbid(static_cast<std::byte*>(start) + size, static_cast<std::byte*>(block) + length);
  return {static_cast<std::byte*>(start), [](std::byte*) {},
          HeaderAllocator<std::byte>(block, length)};
}

bool is_aligned(const Tensor& tensor) {
  const std::size_t alignment = std::clamp<std::size_t>(size_of(tensor.type()), 1, 8);
  return reinterpret_cast<std::uintptr_t>(tensor.data()) % alignment == 0;
}

Tensor aligned(const Tensor& tensor) {
  return is_aligned(tensor) ? tensor : tensor.clone();
}

}  // namespace samebit
