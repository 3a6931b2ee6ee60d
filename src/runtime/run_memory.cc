#include "runtime/run_memory.h"

#include <algorithm>
#include <utility>

#include "base/pages.h"
#include "samebit/error.h"

namespace samebit {

// A decoder needs a little more at every token, and should not fault in all of it again. So the
// arena grows by half, if the system allows.
std::byte* RunMemory::grow(std::size_t size) {
  std::size_t room = std::max(size, std::exchange(arena_size_, 0) / 2 * 3);
  arena_.reset();
  try {
    arena_ = allocate_pages(room);
  } catch (const Error&) {
    room = size;
    arena_ = allocate_pages(room);
  }
  arena_size_ = room;
  return arena_.get();
}

Queue& RunMemory::queue(Device& device) {
  if (!queue_) {
    queue_ = device.make_queue();
  }
  return *queue_;
}

}  // namespace samebit
