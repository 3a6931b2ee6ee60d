// samebit bench: load time, latency and memory.
#include <algorithm>
#include <chrono>

#include "base/format.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/presentation.h"
#include "cli/profile_report.h"
#include "cli/progress.h"

namespace samebit::cli {
namespace {

constexpr double kDefaultMilliseconds = 1000;
constexpr std::size_t kFewestDefaultRuns = 5;
constexpr std::size_t kMostDefaultRuns = 100'000;
constexpr std::size_t kMostRuns = 100'000'000;
constexpr std::size_t kMostProfiledRuns = 25;

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

struct Measurements {
  double load = 0;
  double first_run = 0;
  /// In milliseconds, like the two above.
  std::vector<double> latencies;
  std::size_t peak_memory = 0;
  std::string fingerprint;
};

void describe(const Measurements& measured, const SessionOptions& options,
              const std::vector<NamedValue>& inputs, Report& report) {
  const auto latency = [&](double fraction) { return quantile(measured.latencies, fraction); };
  Json input_list = Json::array();
  for (const auto& [name, value] : inputs) {
    report.text += message("input:       {}: {}\n", escaped(name), value);
    input_list.push_back(Json::object(
        {{"name", name}, {"shape", value.is_tensor() ? Json(value.tensor().shape()) : Json()}}));
  }
  report.text += message("back end:    {}, target {}, {}\n", options.backend, options.target,
                         show_count(options.threads, "thread"));
  report.text += message("load:        {:.3f} ms\n", measured.load);
  report.text += message("first run:   {:.3f} ms\n", measured.first_run);
  report.text += message("latency:     {:.4f} ms, the median of {}\n", latency(0.5),
                         show_count(measured.latencies.size(), "run"));
  report.text += message("spread:      min {:.4f}, 10% {:.4f}, 90% {:.4f}, max {:.4f} ms\n",
                         latency(0), latency(0.1), latency(0.9), latency(1));
  report.text += message("peak memory: {}\n", show_bytes(measured.peak_memory));
  report.text += message("fingerprint: {}\n", measured.fingerprint);
  report.json = Json::object({
      {"inputs", input_list},
      {"backend", options.backend},
      {"target", options.target},
      {"threads", options.threads},
      {"load_ms", measured.load},
      {"first_run_ms", measured.first_run},
      {"runs", measured.latencies.size()},
      {"median_ms", latency(0.5)},
      {"min_ms", latency(0)},
      {"p10_ms", latency(0.1)},
      {"p90_ms", latency(0.9)},
      {"max_ms", latency(1)},
      {"peak_memory_bytes", measured.peak_memory},
      {"fingerprint", measured.fingerprint},
  });
}

class Bench : public Command {
 public:
  Help help() const override {
    return {"bench", "Measure load time, latency and memory, on random inputs unless given others",
            "samebit bench model.onnx --dim sequence=128 --threads 1 --profile"};
  }

  std::vector<Option> options() override {
    std::vector<Option> options = invocation_.options();
    options.push_back(
        {"--runs", "N", "Timed runs; by default a second's worth, and at least 5",
         [this](const std::string& count) { runs_ = parse_count(count, 1, kMostRuns); }});
    options.push_back({"--profile", "", "Also give time and GFLOP/s per step and per kernel",
                       [this](const std::string&) { wants_profile_ = true; }});
    return options;
  }

  Report execute() override {
    Report report;
    Measurements measured;
    Progress progress("loading " + quote(invocation_.model().filename().string()));
    const Stopwatch loading;
    const Session session = invocation_.load();
    measured.load = loading.milliseconds();
    invocation_.allow_random_inputs();
    const std::vector<NamedValue> inputs = invocation_.gather_inputs(session, report.notes);

    progress.update("first run");
    run_first(session, inputs, measured);
    for (const Stopwatch total; needs_more(measured.latencies.size(), total);) {
      progress.update(message("run {}", measured.latencies.size() + 1));
      const Stopwatch running;
      session.run(inputs, invocation_.tensors());
      measured.latencies.push_back(running.milliseconds());
    }
    measured.peak_memory = peak_memory();
    describe(measured, session.options(), inputs, report);

    // Profiling takes runs of its own, since reading the clock at every step costs time.
    if (wants_profile_) {
      progress.update("profiling");
      std::vector<Profile> profiles(std::min(measured.latencies.size(), kMostProfiledRuns));
      for (Profile& profile : profiles) {
        session.run(inputs, invocation_.tensors(), {.profile = &profile});
      }
      add_profile(profiles, report);
    }
    return report;
  }

 private:
  void run_first(const Session& session, const std::vector<NamedValue>& inputs,
                 Measurements& measured) const {
    const Stopwatch running;
    const std::vector<Value> results = session.run(inputs, invocation_.tensors());
    measured.first_run = running.milliseconds();
    measured.fingerprint = fingerprint(results);
    invocation_.deliver(session, results);
  }

  bool needs_more(std::size_t done, const Stopwatch& total) const {
    if (runs_) {
      return done < *runs_;
    }
    return done < kFewestDefaultRuns ||
           (done < kMostDefaultRuns && total.milliseconds() < kDefaultMilliseconds);
  }

  Invocation invocation_;
  std::optional<std::size_t> runs_;
  bool wants_profile_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_command() {
  return std::make_unique<Bench>();
}

}  // namespace samebit::cli
