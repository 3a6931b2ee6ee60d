// What lets a forked child use the sessions of its parent. Only the forking thread lives on there.
#pragma once

#include <mutex>

namespace samebit {

/// Changes in the child of every fork after the first call.
unsigned fork_count();

/// A fork waits until no thread holds one of these. So the child finds them all unlocked, and what
/// they guard whole.
class ForkSafeMutex {
 public:
  ForkSafeMutex() { fork_count(); }

  void lock();
  void unlock();

  /// By this thread.
  static bool is_any_held();

 private:
  std::mutex mutex_;
};

}  // namespace samebit
