#include "base/job.h"

#include <algorithm>
#include <utility>

#include "base/fork.h"
#include "base/format.h"
#include "base/system.h"

namespace samebit {
namespace {

/// Asking Python takes its global lock, for which a busy program makes us wait 5 ms.
constexpr std::chrono::milliseconds kTimeBetweenQuestions{20};
constexpr std::chrono::milliseconds kLongestTimeBetweenQuestions{200};

thread_local Job* current_job = nullptr;

/// The coarse clock is quicker to read, but up to two of the system's ticks late.
bool has_passed(std::chrono::steady_clock::time_point deadline) {
  constexpr std::chrono::milliseconds kLongestLag(25);
  return coarse_time() + kLongestLag >= deadline && std::chrono::steady_clock::now() >= deadline;
}

}  // namespace

Job::Job(Limit time_limit, const std::atomic<bool>* cancel, std::optional<Time> deadline)
    : cancel_(cancel), deadline_(deadline) {
  // However late the coarse clock is, a run must not start after its deadline.
  if (deadline && *deadline <= std::chrono::steady_clock::now()) {
    deadline_ = Time();
  }
  if (const std::chrono::milliseconds allowed(limit(time_limit)); allowed.count() > 0) {
    const Time end = std::chrono::steady_clock::now() + allowed;
    if (!deadline_ || end < *deadline_) {
      deadline_ = end;
      time_limit_ = time_limit;
    }
  }
  outer_ = adopt(this);
}

Job::Job(FunctionRef<bool()> is_interrupted)
    : outer_(adopt(this)), is_interrupted_(is_interrupted), asker_(std::this_thread::get_id()) {}

Job::~Job() {
  adopt(outer_);
}

Job* Job::adopt(Job* job) {
  return std::exchange(current_job, job);
}

Job* Job::current() {
  return current_job;
}

bool Job::has_reason_to_stop() {
  if ((cancel_ != nullptr && cancel_->load(std::memory_order_relaxed)) ||
      (deadline_ && has_passed(*deadline_))) {
    return true;
  }
  if (!is_interrupted_ || asker_ != std::this_thread::get_id()) {
    return false;
  }
  const Time now = coarse_time();
  if (!next_question_) {
    next_question_ = now + kTimeBetweenQuestions;
  }
  if (now < *next_question_ || ForkSafeMutex::is_held_by_this_thread()) {
    return false;
  }
  const Time asked = std::chrono::steady_clock::now();
  next_question_ = Time::max();  // The answer may itself look for a stop.
  const bool answer = (*is_interrupted_)();
  // Python may keep us waiting for its lock. That must not take over 2.5% of the run.
  const auto wait = std::min<Time::duration>(40 * (std::chrono::steady_clock::now() - asked),
                                             kLongestTimeBetweenQuestions);
  next_question_ = coarse_time() + std::max<Time::duration>(kTimeBetweenQuestions, wait);
  return answer;
}

const Job* Job::find_stopped() {
  if (is_stopped_.load(std::memory_order_relaxed) || has_reason_to_stop()) {
    is_stopped_.store(true, std::memory_order_relaxed);
    return this;
  }
  return outer_ == nullptr ? nullptr : outer_->find_stopped();
}

void check_stop() {
  const Job* stopped = current_job == nullptr ? nullptr : current_job->find_stopped();
  if (stopped == nullptr) {
    return;
  }
  if (!stopped->deadline_ || !has_passed(*stopped->deadline_)) {
    fail(ErrorCode::kCancelled, "the run was cancelled");
  }
  if (stopped->time_limit_) {
    fail(ErrorCode::kCancelled, "it takes longer than {}", to_string(*stopped->time_limit_));
  }
  fail(ErrorCode::kCancelled, "the run passed its deadline");
}

void count_text(std::size_t size) {
  // A short string takes no more room than the tensor's element does.
  if (size <= sizeof(std::string) || current_job == nullptr) {
    return;
  }
  const std::uint64_t total =
      current_job->text_bytes_.fetch_add(size, std::memory_order_relaxed) + size;
  if (total > limit(Limit::kTextBytes)) {
    exceed(Limit::kTextBytes, message("the run makes {} bytes of text", total));
  }
}

}  // namespace samebit
