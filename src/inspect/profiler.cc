#include "inspect/profiler.h"

#include <array>
#include <chrono>
#include <exception>

#include "base/format.h"
#include "base/output_file.h"
#include "base/system.h"
#include "formats/data/json.h"

namespace samebit::diagnose {
namespace {

namespace chrono = std::chrono;

/// A session that is left recording must not fill the memory.
constexpr std::int64_t kMostEvents = 1'000'000;

double steady_seconds() {
  return chrono::duration<double>(chrono::steady_clock::now().time_since_epoch()).count();
}

/// Threads are numbered as they first record something.
int thread_number() {
  static std::atomic<int> threads = 0;
  thread_local const int number = ++threads;
  return number;
}

std::string unused_path(const std::string& prefix, std::uint64_t nanoseconds) {
  const chrono::sys_time<chrono::nanoseconds> time{chrono::nanoseconds(nanoseconds)};
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(chrono::floor<chrono::microseconds>(time - day));
  for (auto serial = clock.subseconds().count();; ++serial) {
    std::string path =
        message("{}_{}-{:02}-{:02}_{:02}-{:02}-{:02}_{:06}.json", prefix, int(date.year()),
                unsigned(date.month()), unsigned(date.day()), clock.hours().count(),
                clock.minutes().count(), clock.seconds().count(), serial);
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
      return path;
    }
  }
}

}  // namespace

Profiler::Profiler(const std::optional<std::string>& prefix)
    : prefix_(prefix.value_or("")),
      start_nanoseconds_(
          chrono::nanoseconds(chrono::system_clock::now().time_since_epoch()).count()),
      start_(steady_seconds()),
      process_(process_id()),
      is_recording_(prefix.has_value()) {}

Profiler::~Profiler() {
  try {
    if (event_count_ > 0 && process_ == process_id()) {
      finish();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nobody to tell.
  }
}

Session Profiler::load(FunctionRef<Session()> make_session) {
  const double start = steady_seconds();
  Session session = make_session();
  add("Session", "session_initialization", start, steady_seconds() - start);
  return session;
}

std::vector<Value> Profiler::run(RunOptions options,
                                 FunctionRef<std::vector<Value>(const RunOptions&)> compute) {
  if (!is_recording_) {
    return compute(options);
  }
  Profile steps;
  options.profile = &steps;
  const double start = steady_seconds();
  std::vector<Value> outputs = compute(options);
  const double seconds = steady_seconds() - start;
  for (const ProfileEntry& step : steps) {
    const formats::Json details = formats::Json::object(
        {{"op_name", step.operators},
         {"provider", step.device == "cuda" ? "CUDAExecutionProvider" : "CPUExecutionProvider"},
         {"kernel", step.kernel},
         {"flops", step.flops}});
    add("Node", step.node + "_kernel_time", step.start, step.seconds, &details);
  }
  add("Session", "model_run", start, seconds);
  return outputs;
}

void Profiler::add(std::string_view category, std::string_view name, double start, double seconds,
                   const formats::Json* details) {
  // Both ends are rounded down, so that a step lies within its run.
  const auto microseconds = [&](double time) {
    return static_cast<std::int64_t>((time - start_) * 1e6);
  };
  const std::scoped_lock lock(mutex_);
  if (!is_recording_ || event_count_ == kMostEvents) {
    return;
  }
  events_ += event_count_++ == 0 ? "" : ",\n";
  events_ += to_line(
      formats::Json::object({{"cat", category},
                             {"name", name},
                             {"ph", "X"},
                             {"pid", process_id()},
                             {"tid", thread_number()},
                             {"ts", microseconds(start)},
                             {"dur", microseconds(start + seconds) - microseconds(start)},
                             {"args", details == nullptr ? formats::Json::object() : *details}}));
}

std::string Profiler::finish() {
  const std::scoped_lock lock(mutex_);
  if (!is_recording_) {
    return {};
  }
  std::string path = unused_path(prefix_, start_nanoseconds_);
  write_file(path, std::array<std::string_view, 3>{"[\n", events_, "\n]\n"});
  is_recording_ = false;
  events_ = std::string();
  return path;
}

}  // namespace samebit::diagnose
