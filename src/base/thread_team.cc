#include "base/thread_team.h"

#include <algorithm>
#include <utility>

#include "base/job.h"
#include "base/thread_pool.h"

namespace samebit {
namespace {

/// Handing work to another core and reading its results back costs about this much.
constexpr double kNanosecondsPerThread = 2000;

/// More ranges than threads let a thread that is ahead take work from one that is behind. A long
/// loop has more still, since the others are idle while one thread ends the last range.
constexpr std::int64_t kRangesPerThread = 4;
constexpr std::int64_t kMostRangesPerThread = 16;
constexpr double kNanosecondsPerRange = 25000;

/// A job can stop only between ranges. Costs are rough, and leave out faulting in new pages, so a
/// range may take fifty times as long.
constexpr double kLongestRangeNanoseconds = 2e5;

/// The cost of a tiny item is mostly overhead, which estimates leave out.
constexpr double kLeastNanosecondsPerItem = kLongestRangeNanoseconds / (1 << 16);

/// The team of the loop that this thread has a task of.
thread_local const ThreadTeam* working_for = nullptr;

class Membership {
 public:
  explicit Membership(const ThreadTeam* team) : outer_(std::exchange(working_for, team)) {}
  ~Membership() { working_for = outer_; }
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

 private:
  const ThreadTeam* outer_;
};

}  // namespace

ThreadTeam::ThreadTeam(int size, std::shared_ptr<ThreadPool> pool) : size_(std::max(size, 1)) {
  if (size_ > 1) {
    pool_ = pool ? std::move(pool) : std::make_shared<ThreadPool>(size_);
    pool_->prepare(size_);
  }
}

void ThreadTeam::for_each(std::int64_t count, FunctionRef<void(std::int64_t, int)> body) {
  if (count > 1 && pool_ && working_for != this && !pool_->is_orphaned()) {
    pool_->run(size_, count, [this, body](std::int64_t task, int worker) {
      const Membership membership(this);
      body(task, worker);
    });
    return;
  }
  for (std::int64_t task = 0; task < count; ++task) {
    check_stop();
    body(task, 0);
  }
}

void ThreadTeam::for_ranges(std::int64_t count, double cost,
                            FunctionRef<void(std::int64_t, std::int64_t, int)> body) {
  if (count == 0) {
    return;
  }
  const double nanoseconds = static_cast<double>(count) * cost;
  const std::int64_t threads = useful_threads(nanoseconds);
  const double at_worst = static_cast<double>(count) * std::max(cost, kLeastNanosecondsPerItem);
  if (threads == 1 && at_worst <= kLongestRangeNanoseconds) {
    body(0, count, 0);
    return;
  }
  const double share = nanoseconds / static_cast<double>(threads);
  const auto ranges_per_thread = static_cast<std::int64_t>(
      share > kNanosecondsPerThread * kRangesPerThread
          ? std::clamp<double>(share / kNanosecondsPerRange, kRangesPerThread, kMostRangesPerThread)
          : 1);
  const auto short_ranges = static_cast<std::int64_t>(
      std::min(at_worst / kLongestRangeNanoseconds, static_cast<double>(count)));
  const std::int64_t ranges = std::clamp(threads * ranges_per_thread, short_ranges, count);
  const auto start = [&](std::int64_t range) {
    return count / ranges * range + std::min(range, count % ranges);
  };
  for_each(ranges,
           [&](std::int64_t range, int worker) { body(start(range), start(range + 1), worker); });
}

int ThreadTeam::useful_threads(double nanoseconds) const {
  return static_cast<int>(std::clamp<double>(nanoseconds / kNanosecondsPerThread, 1, size_));
}

}  // namespace samebit
