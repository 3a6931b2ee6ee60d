// Records a session's loading and runs, and writes them in Chrome's trace format with the names
// that ONNX Runtime's profiles have. Any number of threads may use one profiler at once.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fork.h"
#include "base/function_ref.h"
#include "formats/data/json_type.h"
#include "samebit/session.h"

namespace samebit::diagnose {

class Profiler {
 public:
  /// The file's name will be the prefix and the time. Without a prefix, nothing is recorded.
  explicit Profiler(const std::optional<std::string>& prefix);
  /// Calls finish() if anything was recorded, and ignores its errors.
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  Session load(FunctionRef<Session()> make_session);
  /// Calls `compute` with the options, and with a profile in them if this is recording.
  std::vector<Value> run(RunOptions options,
                         FunctionRef<std::vector<Value>(const RunOptions&)> compute);

  /// Writes the file, stops recording and returns the file's path; empty if it was not recording.
  /// After an error it is still recording.
  std::string finish();

  /// When the trace's time 0 was, since 1970.
  std::uint64_t start_nanoseconds() const { return start_nanoseconds_; }

 private:
  void add(std::string_view category, std::string_view name, double start, double seconds,
           const formats::Json* details = nullptr);

  std::string prefix_;
  std::uint64_t start_nanoseconds_;
  double start_;
  /// A forked child leaves its parent's file alone.
  int process_;
  std::atomic<bool> is_recording_;
  ForkSafeMutex mutex_;
  std::string events_;
  std::int64_t event_count_ = 0;
};

}  // namespace samebit::diagnose
