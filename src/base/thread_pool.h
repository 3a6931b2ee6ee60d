// Shares independent tasks among a few threads, with little enough overhead that steps of some
// microseconds are worth splitting.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace samebit {

class ThreadTeam {
 public:
  /// `size` counts the calling thread, so a pool of one starts no thread.
  explicit ThreadTeam(int size);
  ~ThreadTeam();
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;

  int size() const { return size_; }

  /// Calls `body(task, worker)` for every task below `count`, and returns when all are done.
  /// No two calls of one loop run at once with the same `worker`, which is below size(). If the
  /// pool is busy with another loop, the caller does all the tasks itself. If tasks throw, the
  /// exception of the lowest one is rethrown, and higher ones may be left out. The tasks belong to
  /// the caller's Job, which can stop between them.
  void for_each(std::int64_t count, FunctionRef<void(std::int64_t task, int worker)> body);

  /// Calls `body(begin, end, worker)` for ranges that cover 0 to `count`. `cost` is the work for
  /// one item in, roughly, nanoseconds; small loops stay on the calling thread.
  void for_ranges(std::int64_t count, double cost,
                  FunctionRef<void(std::int64_t begin, std::int64_t end, int worker)> body);

  /// How many threads a loop is worth that takes one thread about `nanoseconds`.
  int useful_threads(double nanoseconds) const;

 private:
  class Team;

  int size_;
  std::unique_ptr<Team> team_;
};

}  // namespace samebit
