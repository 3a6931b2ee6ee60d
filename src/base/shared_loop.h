// One loop whose tasks several threads take. ThreadPool keeps a few of these, and uses each again
// and again.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "base/job.h"
#include "base/memory.h"

namespace samebit {

/// One round of a wait loop, some 20 ns. Yields once in `patience` rounds, in case the awaited
/// thread needs this core.
void relax(unsigned round, unsigned patience);

/// The loop has a seat for each thread. Seat 0 is the caller's, and workers take the others.
///
/// Each thread starts on its seat's own contiguous share of the tasks, so that successive loops
/// find their data in that core's cache, and then helps with the other shares. The caller never
/// waits for a worker to come: it waits only for tasks that have been taken.
class SharedLoop {
 public:
  using Body = FunctionRef<void(std::int64_t task, int seat)>;

  explicit SharedLoop(int seats) : seats_(seats) {}
  int size() const { return static_cast<int>(seats_.size()); }

  // The thread that starts the loop calls the next three, in this order.

  /// False if another caller has the loop.
  bool try_to_own() {
    return !is_owned_.load(std::memory_order_relaxed) &&
           !is_owned_.exchange(true, std::memory_order_acquire);
  }
  /// Publishes the tasks, and returns how many seats have no worker.
  int start(std::int64_t count, Body body);
  /// Works until all tasks are done, gives the loop up, and rethrows the lowest task's exception.
  void finish();

  // For workers, who may keep a seat from one start to the next.

  /// Absent unless a seat is free and tasks are waiting.
  std::optional<int> take_seat();
  void leave(int seat);
  /// Changes at each start(), which tells the seat's worker that there are new tasks.
  std::uint64_t generation(int seat) const { return seats_[seat].generation.load(); }
  /// Returns when no task is left to take.
  void work(int seat);

 private:
  static constexpr std::int64_t kNoTask = std::numeric_limits<std::int64_t>::max();

  /// All that a worker watches, reads and writes for its own share lies in one cache line, so a
  /// hand-off moves little between the cores. Some CPUs fetch such lines in pairs.
  struct alignas(2 * kAlignment) Seat {
    std::atomic<std::uint64_t> generation = 0;
    /// Whoever lowers this from above zero has a task, and the loop lasts until that is finished.
    std::atomic<std::int64_t> untaken = 0;
    std::atomic<std::int64_t> unfinished = 0;
    /// Only a thread that has a task may read these.
    std::int64_t end = 0;
    std::optional<Body> body;
    Job* job = nullptr;
    std::atomic<bool> is_taken = false;
  };

  void attempt(const Seat& share, std::int64_t task, int seat);

  std::vector<Seat> seats_;
  std::atomic<std::int64_t> failed_task_ = kNoTask;
  // Workers read what is above in every loop, and none of what is below.
  alignas(2 * kAlignment) std::atomic<bool> is_owned_ = false;
  std::uint64_t generation_ = 0;
  std::atomic<int> seated_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace samebit
