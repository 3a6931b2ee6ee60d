#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/float_mode.h"
#include "base/fork.h"
#include "base/format.h"
#include "base/shared_loop.h"

namespace samebit {

// A worker keeps its seat in a loop for a while after the tasks end, so a run's next step finds it
// there. If a loop starts with empty seats, call() tells the idle workers to look for a seat.
class ThreadPool::Workers {
 public:
  explicit Workers(int cpus) : most_(cpus - 1) {}

  ~Workers() {
    is_stopping_ = true;
    call(static_cast<int>(threads_.size()));
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  void prepare(int size) {
    const std::scoped_lock lock(growth_mutex_);
    if (std::ranges::none_of(entries_,
                             [&](const Entry& entry) { return entry.loop.size() == size; })) {
      add_loop(size);
    }
    if (!start_workers() && std::ssize(threads_) < size - 1) {
      fail(ErrorCode::kOutOfMemory, "the system will not start {} threads", size);
    }
  }

  void run(int size, std::int64_t count, SharedLoop::Body body) {
    SharedLoop& loop = own_loop(size);
    if (const int empty_seats = loop.start(count, body); empty_seats > 0) {
      call(empty_seats);
    }
    loop.finish();
  }

 private:
  /// Long enough to bridge the serial steps of a run, short enough that an idle session is quiet.
  static constexpr std::chrono::microseconds kSpinTime{500};
  static constexpr unsigned kPatience = 256;

  /// The loops are a list that only grows, so it can be read without a lock.
  struct Entry {
    explicit Entry(int size) : loop(size) {}

    SharedLoop loop;
    std::atomic<Entry*> next = nullptr;
  };

  struct Place {
    SharedLoop* loop = nullptr;
    int seat = 0;
    /// The loop's generation that the worker has last worked on.
    std::uint64_t seen = 0;
  };

  void add_loop(int size) {
    std::atomic<Entry*>& end = entries_.empty() ? first_ : entries_.back().next;
    end = &entries_.emplace_back(size);
#ifndef __EMSCRIPTEN__  // There the host has made all workers beforehand, and seats stay empty.
    most_ = std::max(most_, size - 1);
#endif
    seats_ += size - 1;
  }

  /// Starts a worker for each seat, up to most_. False if the system refuses.
  bool start_workers() {
    try {
      while (std::ssize(threads_) < std::min(seats_, most_)) {
        threads_.emplace_back([this] { serve(); });
      }
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

  SharedLoop& own_loop(int size) {
    while (true) {
      for (Entry* entry = first_; entry != nullptr; entry = entry->next) {
        if (entry->loop.size() == size && entry->loop.try_to_own()) {
          return entry->loop;
        }
      }
      // More runs are under way than ever before. They can do without further workers.
      const std::scoped_lock lock(growth_mutex_);
      add_loop(size);
      start_workers();
    }
  }

  void call(int count) {
    ++calls_;
    // A worker that is falling asleep is either counted here, or sees the call.
    if (sleeping_ > 0) {
      const std::scoped_lock lock(sleep_mutex_);
      for (int woken = 0; woken < std::min(count, sleeping_.load()); ++woken) {
        wake_.notify_one();
      }
    }
  }

  /// Moves to a seat in another loop that has tasks waiting. False if there is none.
  bool move(Place& place) {
    for (Entry* entry = first_; entry != nullptr; entry = entry->next) {
      if (const std::optional<int> seat =
              &entry->loop == place.loop ? std::nullopt : entry->loop.take_seat()) {
        leave(place);
        place = {&entry->loop, *seat, entry->loop.generation(*seat) - 1};
        return true;
      }
    }
    return false;
  }

  static void leave(Place& place) {
    if (place.loop != nullptr) {
      std::exchange(place.loop, nullptr)->leave(place.seat);
    }
  }

  void serve() {
    const StandardFloatMode mode;
    Place place;
    std::uint64_t calls_seen = 0;
    bool must_look = true;
    auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (unsigned round = 0; !is_stopping_; ++round) {
      if (place.loop != nullptr && place.loop->generation(place.seat) != place.seen) {
        place.seen = place.loop->generation(place.seat);
        place.loop->work(place.seat);
        deadline = std::chrono::steady_clock::now() + kSpinTime;
        round = 0;
      }
      if (must_look || calls_ != calls_seen) {
        calls_seen = calls_;
        must_look = move(place);  // After that loop, yet another may be waiting.
      } else if (round % 64 != 63 || std::chrono::steady_clock::now() < deadline) {
        relax(round, kPatience);
      } else if (place.loop != nullptr) {
        leave(place);
        must_look = true;
      } else {
        sleep(calls_seen);
        deadline = std::chrono::steady_clock::now() + kSpinTime;
      }
    }
  }

  void sleep(std::uint64_t calls_seen) {
    std::unique_lock lock(sleep_mutex_);
    ++sleeping_;
    wake_.wait(lock, [&] { return calls_ != calls_seen || is_stopping_; });
    --sleeping_;
  }

  std::atomic<Entry*> first_ = nullptr;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<bool> is_stopping_ = false;

  /// Guards the four that follow.
  std::mutex growth_mutex_;
  std::deque<Entry> entries_;
  std::vector<std::thread> threads_;
  int most_;
  /// The number of seats for workers, in all loops together.
  int seats_ = 0;

  std::mutex sleep_mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleeping_ = 0;
};

ThreadPool::ThreadPool(int cpus)
    : forks_(fork_count()), workers_(std::make_unique<Workers>(cpus)) {}

ThreadPool::~ThreadPool() {
  // Destroying the workers would wait for threads that only the parent has.
  if (is_orphaned()) {
    [[maybe_unused]] const Workers* abandoned = workers_.release();
  }
}

void ThreadPool::prepare(int size) {
  workers_->prepare(size);
}

void ThreadPool::run(int size, std::int64_t count, FunctionRef<void(std::int64_t, int)> body) {
  workers_->run(size, count, body);
}

bool ThreadPool::is_orphaned() const {
  return fork_count() != forks_;
}

}  // namespace samebit
