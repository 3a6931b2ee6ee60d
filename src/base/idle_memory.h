// Memory that is kept only because a later run may want it. It never makes an allocation fail: the
// allocators release all of it, in every session, before they give up.
#pragma once

#include <functional>
#include <list>

namespace samebit {

/// While this lives, release_idle_memory() calls `release`. That may be on any thread, and must not
/// wait for a lock whose holder allocates tensors.
class IdleMemoryOwner {
 public:
  explicit IdleMemoryOwner(std::function<void()> release);
  ~IdleMemoryOwner();
  IdleMemoryOwner(const IdleMemoryOwner&) = delete;
  IdleMemoryOwner& operator=(const IdleMemoryOwner&) = delete;

 private:
  std::list<std::function<void()>>::iterator place_;
};

void release_idle_memory();

}  // namespace samebit
