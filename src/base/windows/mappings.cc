#include <windows.h>

#include "base/os.h"

namespace samebit::os {

void release_file_pages(const void* start, std::size_t size) {
  // For pages that are not locked, this takes them out of the working set.
  VirtualUnlock(const_cast<void*>(start), size);
}

// Large pages need a privilege that programs seldom have, so blocks come from the heap instead.

std::shared_ptr<std::byte> map_huge_pages(std::size_t /*size*/) {
  return nullptr;
}

void discard_pages(void* start, std::size_t size) {
  constexpr std::size_t kPage = 4096;
  if (std::align(kPage, kPage, start, size) != nullptr) {
    VirtualAlloc(start, size - size % kPage, MEM_RESET, PAGE_READWRITE);
    release_file_pages(start, size - size % kPage);
  }
}

void prefer_huge_pages(void* /*start*/, std::size_t /*size*/) {}

void avoid_huge_pages(void* /*start*/, std::size_t /*size*/) {}

}  // namespace samebit::os
