// The threads that one load or run may use: its caller's, and some of a pool's workers. Sharing out
// a loop costs so little that steps of some microseconds are worth it.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace samebit {

class ThreadPool;

class ThreadTeam {
 public:
  /// `size` counts the calling thread, so a team of one needs no pool. Without `pool`, a larger one
  /// makes its own.
  explicit ThreadTeam(int size, std::shared_ptr<ThreadPool> pool = nullptr);

  int size() const { return size_; }

  /// Calls `body(task, worker)` for every task below `count`, and returns when all are done.
  /// No two calls of one loop run at once with the same `worker`, which is below size(). Any number
  /// of threads may start loops at once, and a loop within a task stays on that task's thread. If
  /// tasks throw, the exception of the lowest one is rethrown, and higher ones may be left out. The
  /// tasks belong to the caller's Job, which can stop between them.
  void for_each(std::int64_t count, FunctionRef<void(std::int64_t task, int worker)> body);

  /// Calls `body(begin, end, worker)` for ranges that cover 0 to `count`. `cost` is the work for
  /// one item in, roughly, nanoseconds; small loops stay on the calling thread.
  void for_ranges(std::int64_t count, double cost,
                  FunctionRef<void(std::int64_t begin, std::int64_t end, int worker)> body);

  /// How many threads are worth using for a loop that would take one thread about `nanoseconds`.
  int useful_threads(double nanoseconds) const;

 private:
  int size_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace samebit
