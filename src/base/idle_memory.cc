#include "base/idle_memory.h"

#include <mutex>
#include <utility>

#include "base/fork.h"

namespace samebit {
namespace {

struct Owners {
  ForkSafeMutex mutex;
  std::list<std::function<void()>> releases;
};

/// Never destroyed, since a static session may be destroyed later than any object here.
Owners& owners() {
  static auto* const all = new Owners();
  return *all;
}

}  // namespace

IdleMemoryOwner::IdleMemoryOwner(std::function<void()> release) {
  const std::scoped_lock lock(owners().mutex);
  place_ = owners().releases.insert(owners().releases.end(), std::move(release));
}

IdleMemoryOwner::~IdleMemoryOwner() {
  const std::scoped_lock lock(owners().mutex);
  owners().releases.erase(place_);
}

void release_idle_memory() {
  const std::scoped_lock lock(owners().mutex);
  for (const std::function<void()>& release : owners().releases) {
    release();
  }
}

}  // namespace samebit
