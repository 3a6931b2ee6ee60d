#include <sys/mman.h>
#include <unistd.h>

#include "base/os.h"

namespace samebit::os {
namespace {

std::size_t page_size() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

/// Gives advice on the pages of the given size that lie wholly within a block.
void advise_within(void* start, std::size_t size, std::size_t page, int advice) {
  if (std::align(page, page, start, size) != nullptr) {
    madvise(start, size - size % page, advice);
  }
}

}  // namespace

void release_file_pages(const void* start, std::size_t size) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % page_size();
  madvise(static_cast<char*>(const_cast<void*>(start)) - lead, lead + size, MADV_DONTNEED);
}

std::shared_ptr<std::byte> map_huge_pages(std::size_t size) {
#ifdef __EMSCRIPTEN__
  return nullptr;  // Its mappings are blocks of the heap, of which no part can be given back.
#endif
  const std::size_t length = size + kHugePage;
  void* const mapping =
      mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  void* start = mapping;
  std::size_t space = length;
  std::align(kHugePage, size, start, space);
  prefer_huge_pages(start, size);
  return {static_cast<std::byte*>(start), [=](std::byte*) { munmap(mapping, length); }};
}

void discard_pages(void* start, std::size_t size) {
  advise_within(start, size, page_size(), MADV_DONTNEED);
}

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  advise_within(start, size, kHugePage, MADV_HUGEPAGE);
#endif
}

void avoid_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t size) {
#ifdef MADV_NOHUGEPAGE
  advise_within(start, size, page_size(), MADV_NOHUGEPAGE);
#endif
}

}  // namespace samebit::os
