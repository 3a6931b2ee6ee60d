// Many threads that create, run, stop and release sessions. `make test-sanitizers` runs these under
// ThreadSanitizer.

#include <atomic>
#include <chrono>
#include <mutex>
#include <random>
#include <thread>

#include "base/job.h"
#include "base/thread_team.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

Tensor ramp(std::int64_t rows, std::int64_t columns) {
  Tensor tensor(ElementType::kFloat32, {rows, columns});
  float next = 0;
  for (float& element : tensor.elements<float>()) {
    element = next = next > 1 ? -1 : next + 0.07F;
  }
  return tensor;
}

struct TwoLayers {
  Sketch sketch;
  std::string input = sketch.input(ramp(1, 64));
  std::string hidden = sketch.node("MatMul", {input, sketch.constant(ramp(64, 64))});

  TwoLayers() { sketch.output(sketch.node("Softmax", {sketch.node("Tanh", {hidden})})); }
};

TEST(Concurrency, ThreadsShareCreateCancelAndReleaseSessions) {
  constexpr int kThreads = 8;
  constexpr int kRounds = 150;
  constexpr int kSizes = 20;
  const TwoLayers model;
  const auto run = [&](const Session& session, int size, bool shows_hidden, RunOptions options) {
    return fingerprint(session.run(
        {{model.input, ramp(1 + 9 * size, 64)}},
        shows_hidden ? std::vector{model.hidden} : std::vector<std::string>(), options));
  };
  const Session reference = session_for(model.sketch, {.backend = "reference", .threads = 1});
  std::vector<std::string> expected;
  for (int variant = 0; variant < 2 * kSizes; ++variant) {
    expected.push_back(run(reference, variant / 2, variant % 2 == 1, {}));
  }

  std::mutex mutex;
  Session shared = session_for(model.sketch, {.threads = 3});
  std::atomic<bool> cancel = false;
  std::atomic<int> finished = 0;
  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < kRounds; ++round) {
      std::optional<Session> session;
      if (random() % 8 == 0) {
        session = session_for(model.sketch, {.threads = 1 + round % 3});
      }
      std::unique_lock lock(mutex);
      session = session ? (shared = *session) : shared;
      lock.unlock();
      cancel = random() % 4 == 0;
      const int variant = static_cast<int>(random() % expected.size());
      try {
        EXPECT_EQ(run(*session, variant / 2, variant % 2 == 1, {.cancel = &cancel}),
                  expected[variant]);
        ++finished;
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kCancelled);
      }
    }
  };
  std::vector<std::thread> threads;
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back(work, index);
  }
  std::ranges::for_each(threads, &std::thread::join);
  EXPECT_GT(finished, 0);
  EXPECT_LT(finished, kThreads * kRounds);
}

TEST(Concurrency, ADeadlineStopsOneLongNodeOnEveryThread) {
  // Some 10^12 comparisons.
  Sketch sketch;
  const Tensor image = ramp(1024, 1024).reshaped({1, 1, 1024, 1024});
  sketch.output(sketch.node("MaxPool", {sketch.input(image)},
                            {{"kernel_shape", Ints{1023, 1023}}, {"pads", Ints(4, 511)}}));
  for (const char* backend : {"reference", "cpu"}) {
    for (const int threads : {1, 3}) {
      const Session session = session_for(sketch, {.backend = backend, .threads = threads});
      const RunOptions options = {.deadline = steady_clock::now() + milliseconds(20)};
      EXPECT_EQ(error_of([&] { session.run(sketch.inputs(), {}, options); }),
                "the run passed its deadline");
    }
  }
}

TEST(Concurrency, AnInterruptReachesWorkersWhileTheCallerWaits) {
  ThreadTeam threads(2);
  const auto is_interrupted = [] { return true; };
  Job job(is_interrupted);
  std::atomic<bool> has_started = false;
  const auto task = [&](std::int64_t, int worker) {
    if (worker != 0) {
      has_started = true;
    }
    while (worker != 0 || !has_started) {
      check_stop();
    }
  };
  EXPECT_EQ(error_of([&] { threads.for_each(2, task); }), "the run was cancelled");
}

}  // namespace
}  // namespace samebit::testing
