// Locks and statics that survive fork(), so that a child can use its parent's sessions.
#pragma once

#include <atomic>
#include <mutex>

namespace samebit {

/// Changes in the child of every fork.
unsigned fork_count();

/// While one of these lives, a fork() on another thread waits.
class ForkDelay {
 public:
  ForkDelay();
  ~ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

/// Calls the lambda `make` once, and returns its result ever after: for a process-wide table. A
/// plain static would hang a child that was forked while another thread made it, and would be
/// destroyed at exit under threads that still run.
template <class Make>
auto& made_once(const Make& make) {
  using T = decltype(make());
  static constinit std::atomic<T*> made = nullptr;
  if (made.load(std::memory_order_acquire) == nullptr) {
    const ForkDelay delay;
    static T* const first = new T(make());
    made.store(first, std::memory_order_release);
  }
  return *made.load(std::memory_order_acquire);
}

/// A mutex for which fork() waits. So the child finds it unlocked, and its data consistent.
class ForkSafeMutex {
 public:
  void lock();
  /// For a lock that may be held long. Throws if the job has to stop while it waits.
  void lock_or_stop();
  void unlock();

  /// Whether the calling thread holds any ForkSafeMutex.
  static bool is_held_by_this_thread();

 private:
  std::mutex mutex_;
};

}  // namespace samebit
