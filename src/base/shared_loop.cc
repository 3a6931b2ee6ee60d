#include "base/shared_loop.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace samebit {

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

int SharedLoop::start(std::int64_t count, Body body) {
  Job* const job = Job::current();
  ++generation_;
  for (std::int64_t index = 0, begin = 0; index < size(); ++index) {
    Seat& seat = seats_[index];
    seat.body = body;
    seat.job = job;
    seat.end = divide_rounding_up<std::int64_t>(count * (index + 1), size());
    seat.unfinished.store(seat.end - begin, std::memory_order_relaxed);
    seat.untaken.store(seat.end - begin, std::memory_order_release);
    begin = seat.end;
  }
  for (Seat& seat : seats_) {
    seat.generation.store(generation_, std::memory_order_release);
  }
  // fetch_add(0), not a load: a leaving worker either counts as gone here, or sees the new tasks.
  return size() - 1 - seated_.fetch_add(0);
}

void SharedLoop::finish() {
  // The caller seldom yields, since another process may then keep its core for a whole time slice.
  constexpr unsigned kPatience = 4096;
  work(0);
  for (const Seat& seat : seats_) {
    for (unsigned round = 0; seat.unfinished.load(std::memory_order_acquire) != 0; ++round) {
      relax(round, kPatience);
      if (seat.job != nullptr && round % kPatience == kPatience - 1) {
        seat.job->find_stopped();  // Only this thread hears of an interrupt.
      }
    }
  }
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  if (failure) {
    failed_task_ = kNoTask;
  }
  is_owned_.store(false, std::memory_order_release);
  if (failure) {
    std::rethrow_exception(failure);
  }
}

std::optional<int> SharedLoop::take_seat() {
  if (std::ranges::any_of(seats_, [](const Seat& seat) { return seat.untaken > 0; })) {
    for (int seat = 1; seat < size(); ++seat) {
      if (!seats_[seat].is_taken && !seats_[seat].is_taken.exchange(true)) {
        ++seated_;
        return seat;
      }
    }
  }
  return std::nullopt;
}

void SharedLoop::leave(int seat) {
  seats_[seat].is_taken = false;
  --seated_;
}

void SharedLoop::work(int seat) {
  for (int turn = 0; turn < size(); ++turn) {
    Seat& share = seats_[(seat + turn) % size()];
    std::int64_t finished = 0;
    while (share.untaken.load(std::memory_order_relaxed) > 0) {
      if (const std::int64_t left = share.untaken.fetch_sub(1, std::memory_order_acquire);
          left > 0) {
        attempt(share, share.end - left, seat);
        ++finished;
      }
    }
    if (finished > 0) {
      share.unfinished.fetch_sub(finished, std::memory_order_release);
    }
  }
}

void SharedLoop::attempt(const Seat& share, std::int64_t task, int seat) {
  if (task > failed_task_.load(std::memory_order_relaxed)) {
    return;
  }
  Job::adopt(share.job);
  try {
    check_stop();
    share.body.value()(task, seat);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (task < failed_task_) {
      failure_ = std::current_exception();
      failed_task_ = task;
    }
  }
}

}  // namespace samebit
