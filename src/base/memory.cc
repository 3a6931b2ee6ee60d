#include "base/memory.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/format.h"
#include "base/system.h"

namespace samebit {

std::shared_ptr<std::byte> allocate_bytes(std::size_t size) {
  // Aligning by hand keeps small tensors on malloc's fast path, which aligned_alloc misses.
  std::size_t space = size + kAlignment;
  void* const block = space > size ? std::malloc(space) : nullptr;
  if (block == nullptr) {
    fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes", size);
  }
  void* start = block;
  std::align(kAlignment, size, start, space);
  prefer_huge_pages(start, size);
  return {static_cast<std::byte*>(start), [block](std::byte*) { std::free(block); }};
}

Tensor aligned(const Tensor& tensor) {
  const std::size_t alignment = std::clamp<std::size_t>(size_of(tensor.type()), 1, 8);
  return reinterpret_cast<std::uintptr_t>(tensor.data()) % alignment == 0 ? tensor : tensor.clone();
}

}  // namespace samebit
