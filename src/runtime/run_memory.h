// The memory that a run works in. A session keeps it for its later runs, whichever outputs those
// ask for.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fork.h"
#include "base/idle_memory.h"
#include "plan/device.h"
#include "runtime/spare_tensors.h"

namespace samebit {

/// A stage leaves nothing in an arena, so one serves all the stages of a run, in subgraphs too.
class RunMemory {
 public:
  /// At least `size` bytes, whose contents may be lost at the next call.
  std::byte* arena(std::size_t size) { return size <= arena_size_ ? arena_.get() : grow(size); }

  /// The run's queue on the device, which also holds the arena there.
  Queue& queue(Device& device);

  SpareTensors spares;

 private:
  std::byte* grow(std::size_t size);

  std::shared_ptr<std::byte> arena_;
  std::size_t arena_size_ = 0;
  std::unique_ptr<Queue> queue_;
};

/// What runs that have ended leave for later ones. Any thread may use it.
template <class T>
class IdleList {
 public:
  /// Null if there is none.
  std::unique_ptr<T> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      return nullptr;
    }
    std::unique_ptr<T> last = std::move(idle_.back());
    idle_.pop_back();
    return last;
  }

  void keep(std::unique_ptr<T> idle) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(idle));
  }

  void release() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
  }

 private:
  ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

class IdleRunMemory : public IdleList<RunMemory> {
 private:
  IdleMemoryOwner owner_{[this] { release(); }};
};

}  // namespace samebit
