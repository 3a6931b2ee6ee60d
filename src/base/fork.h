// What lets a forked child use the sessions of its parent. Only the forking thread lives on there.
#pragma once

#include <atomic>
#include <mutex>

namespace samebit {

/// Changes in the child of every fork.
unsigned fork_count();

/// A fork waits until no thread has one of these.
class ForkDelay {
 public:
  ForkDelay();
  ~ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

/// What the lambda `make` gives at the first call, for a table that the whole process shares. A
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

/// A fork waits until no thread holds one of these. So the child finds them all unlocked, and what
/// they guard whole.
class ForkSafeMutex {
 public:
  void lock();
  /// For a lock that may be held long. Throws if the job has to stop while it waits.
  void lock_or_stop();
  void unlock();

  /// By this thread.
  static bool is_any_held();

 private:
  std::mutex mutex_;
};

}  // namespace samebit
