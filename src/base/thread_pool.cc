#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <limits>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/float_mode.h"
#include "base/fork.h"
#include "base/format.h"
#include "base/job.h"
#include "base/memory.h"

namespace samebit {
namespace {

using Body = FunctionRef<void(std::int64_t, int)>;

/// Long enough to bridge the serial steps of a run, short enough that an idle session is quiet.
constexpr std::chrono::microseconds kSpinTime{500};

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

constexpr std::int64_t kNoTask = std::numeric_limits<std::int64_t>::max();

/// One round of a wait loop, some 20 ns. Yields once in `patience` rounds, in case the awaited
/// thread needs this core.
void relax(unsigned round, unsigned patience) {
  if (round % patience == patience - 1) {
    std::this_thread::yield();
  }
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

// Each thread starts on its own contiguous share of the tasks, so that successive loops find their
// data in that core's cache, and then helps with the other shares. The caller never waits for a
// worker to wake: it waits only for tasks that have been taken. All that a worker watches, reads
// and writes for its own share lies in one cache line, so a hand-off moves little between the
// cores.
class ThreadTeam::Team {
 public:
  explicit Team(int size) : shares_(size) {
    try {
      for (int worker = 1; worker < size; ++worker) {
        threads_.emplace_back([this, worker] { serve(worker); });
      }
    } catch (const std::system_error& error) {
      stop();
      fail(ErrorCode::kOutOfMemory, "cannot start {} threads: {}", size, error.what());
    }
  }

  ~Team() { stop(); }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// In a forked child, which has none of the workers.
  bool is_orphaned() const { return fork_count() != forks_; }

  /// Returns false, having done nothing, if another loop is under way or there are no workers.
  bool try_run(std::int64_t count, Body body) {
    if (is_orphaned() || busy_.exchange(true, std::memory_order_acquire)) {
      return false;
    }
    Job* const job = Job::current();
    const auto size = static_cast<std::int64_t>(shares_.size());
    for (std::int64_t index = 0, begin = 0; index < size; ++index) {
      Share& share = shares_[index];
      const std::int64_t end = divide_rounding_up(count * (index + 1), size);
      share.body = body;
      share.job = job;
      share.end = end;
      share.unfinished.store(end - begin, std::memory_order_relaxed);
      share.untaken.store(end - begin, std::memory_order_release);
      begin = end;
    }
    announce();
    work(0);
    for (const Share& share : shares_) {
      for (unsigned round = 0; share.unfinished.load(std::memory_order_acquire) != 0; ++round) {
        relax(round, kCallersPatience);
        if (job != nullptr && round % kCallersPatience == kCallersPatience - 1) {
          job->find_stopped();  // Only this thread hears of an interrupt.
        }
      }
    }
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    if (failure) {
      failed_task_ = kNoTask;
    }
    busy_.store(false, std::memory_order_release);
    if (failure) {
      std::rethrow_exception(failure);
    }
    return true;
  }

 private:
  /// A caller that yields to another process may lose a whole time slice, so it is slow to.
  static constexpr unsigned kCallersPatience = 4096;
  static constexpr unsigned kWorkersPatience = 256;

  /// Some CPUs fetch cache lines in pairs.
  struct alignas(2 * kAlignment) Share {
    /// Tells this share's worker of a new loop.
    std::atomic<std::uint64_t> generation = 0;
    /// Whoever lowers this from above zero has a task, and the loop lasts until that is finished.
    std::atomic<std::int64_t> untaken = 0;
    std::atomic<std::int64_t> unfinished = 0;
    /// Only a thread that has a task may read these.
    std::int64_t end = 0;
    std::optional<Body> body;
    Job* job = nullptr;
  };

  void announce() {
    ++generation_;
    for (Share& share : shares_) {
      share.generation.store(generation_, std::memory_order_release);
    }
    // A read that also writes: a worker that is falling asleep is either counted, or sees the
    // above.
    if (sleeping_.fetch_add(0) != 0) {
      const std::scoped_lock lock(mutex_);
      wake_.notify_all();
    }
  }

  void stop() {
    stopping_ = true;
    announce();
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  void serve(int worker) {
    const StandardFloatMode mode;
    std::uint64_t seen = 0;
    while (true) {
      seen = await_change(shares_[worker].generation, seen);
      if (stopping_) {
        return;
      }
      work(worker);
    }
  }

  std::uint64_t await_change(const std::atomic<std::uint64_t>& generation, std::uint64_t seen) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (unsigned round = 0; generation == seen; ++round) {
      relax(round, kWorkersPatience);
      if (round % 64 == 63 && std::chrono::steady_clock::now() > deadline) {
        std::unique_lock lock(mutex_);
        ++sleeping_;
        wake_.wait(lock, [&] { return generation != seen; });
        --sleeping_;
      }
    }
    return generation;
  }

  void work(int worker) {
    for (std::size_t turn = 0; turn < shares_.size(); ++turn) {
      Share& share = shares_[(worker + turn) % shares_.size()];
      std::int64_t finished = 0;
      while (share.untaken.load(std::memory_order_relaxed) > 0) {
        if (const std::int64_t left = share.untaken.fetch_sub(1, std::memory_order_acquire);
            left > 0) {
          attempt(share, share.end - left, worker);
          ++finished;
        }
      }
      if (finished > 0) {
        share.unfinished.fetch_sub(finished, std::memory_order_release);
      }
    }
  }

  void attempt(const Share& share, std::int64_t task, int worker) {
    if (task > failed_task_.load(std::memory_order_relaxed)) {
      return;
    }
    Job::adopt(share.job);
    try {
      check_stop();
      share.body.value()(task, worker);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (task < failed_task_) {
        failure_ = std::current_exception();
        failed_task_ = task;
      }
    }
  }

  unsigned forks_ = fork_count();
  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::int64_t> failed_task_ = kNoTask;
  // The workers read what is above in every loop, and none of what is below.
  alignas(2 * kAlignment) std::atomic<bool> busy_ = false;
  std::uint64_t generation_ = 0;
  std::atomic<int> sleeping_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::exception_ptr failure_;
};

ThreadTeam::ThreadTeam(int size)
    : size_(std::max(size, 1)), team_(size > 1 ? std::make_unique<Team>(size) : nullptr) {}

ThreadTeam::~ThreadTeam() {
  // Destroying it would wait for threads that only the parent has.
  if (team_ && team_->is_orphaned()) {
    [[maybe_unused]] const Team* abandoned = team_.release();
  }
}

void ThreadTeam::for_each(std::int64_t count, FunctionRef<void(std::int64_t, int)> body) {
  if (count > 1 && team_ && team_->try_run(count, body)) {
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
