// A load or a run that is under way, and the reasons for which it may have to stop. Each thread
// knows the job that it works for, so any long loop can call check_stop() without being told.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <thread>

#include "base/function_ref.h"
#include "base/limits.h"

namespace samebit {

/// The constructing thread's current job, while it lives. A nested job stops with the outer one.
class Job {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit Job(Limit time_limit, const std::atomic<bool>* cancel = nullptr,
               std::optional<Time> deadline = std::nullopt);

  /// Polls `is_interrupted` every 20 ms, or less often if that call is slow. Only the constructing
  /// thread polls, and only while it holds no ForkSafeMutex.
  explicit Job(FunctionRef<bool()> is_interrupted);

  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Makes `job` this thread's current job, and returns the previous one. Either may be null.
  static Job* adopt(Job* job);
  static Job* current();

  /// This job or an outer one, if that has to stop; else null. A stopped job stays stopped.
  const Job* find_stopped();

 private:
  friend void check_stop();
  friend void count_text(std::size_t size);

  bool has_reason_to_stop();

  Job* outer_ = nullptr;
  const std::atomic<bool>* cancel_ = nullptr;
  std::optional<Time> deadline_;
  /// The limit that set the deadline, if one did.
  std::optional<Limit> time_limit_;
  std::optional<FunctionRef<bool()>> is_interrupted_;
  std::thread::id asker_;
  std::optional<Time> next_question_;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<std::uint64_t> text_bytes_ = 0;
};

/// Throws ErrorCode::kCancelled if this thread's job has to stop. Takes a few nanoseconds.
void check_stop();

/// Call before making a string element. Its characters lie outside the tensor, where the limit on
/// memory does not see them, so they count towards the job's Limit::kTextBytes.
void count_text(std::size_t size);

}  // namespace samebit
