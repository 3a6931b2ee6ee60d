#include "base/fork.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "base/job.h"
#include "base/os.h"

namespace samebit {
namespace {

constexpr int kForking = -(1 << 30);

/// The locks that are held or waited for. Negative during a fork.
std::atomic<int> locks_wanted = 0;
thread_local int locks_held = 0;
unsigned forks_so_far = 0;

/// Does not block new locks while it waits: a holder may be waiting for a thread that needs one.
void before_fork() {
  for (int none = 0; !locks_wanted.compare_exchange_weak(none, kForking); none = 0) {
    std::this_thread::yield();
  }
}

void in_parent() {
  locks_wanted -= kForking;
}

void in_child() {
  locks_wanted = 0;
  ++forks_so_far;
}

/// Registers the fork handlers when the library is loaded.
[[maybe_unused]] const bool is_watching = (os::watch_forks(before_fork, in_parent, in_child), true);

void delay_forks() {
  while (locks_wanted.fetch_add(1) < 0) {
    --locks_wanted;
    std::this_thread::yield();
  }
}

}  // namespace

unsigned fork_count() {
  return forks_so_far;
}

ForkDelay::ForkDelay() {
  delay_forks();
}

ForkDelay::~ForkDelay() {
  --locks_wanted;
}

void ForkSafeMutex::lock() {
  delay_forks();
  mutex_.lock();
  ++locks_held;
}

void ForkSafeMutex::lock_or_stop() {
  for (delay_forks(); !mutex_.try_lock(); delay_forks()) {
    --locks_wanted;
    check_stop();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  ++locks_held;
}

void ForkSafeMutex::unlock() {
  --locks_held;
  mutex_.unlock();
  --locks_wanted;
}

bool ForkSafeMutex::is_held_by_this_thread() {
  return locks_held > 0;
}

}  // namespace samebit
