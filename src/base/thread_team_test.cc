#include "base/thread_team.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>
#include "base/format.h"
#include "base/thread_pool.h"
#include "testing/operator_tester.h"

namespace samebit {
namespace {

/// How often each task ran.
class Tally {
 public:
  explicit Tally(std::int64_t count) : runs_(count) {}
  void add(std::int64_t task) { ++runs_.at(task); }
  bool all_are(int times) const {
    return std::ranges::all_of(runs_, [&](int runs) { return runs == times; });
  }

 private:
  std::vector<std::atomic<int>> runs_;
};

TEST(ThreadTeam, RunsEveryTaskOnce) {
  for (const int size : {1, 2, 5}) {
    ThreadTeam team(size);
    for (const std::int64_t count : {0, 1, 2, 3, 7, 1000}) {
      Tally tally(count);
      team.for_each(count, [&](std::int64_t task, int) { tally.add(task); });
      EXPECT_TRUE(tally.all_are(1)) << count << " tasks on " << size << " threads";
    }
  }
}

TEST(ThreadTeam, CoversALoopWithRangesThatAreNeverEmpty) {
  ThreadTeam team(3);
  for (const double cost : {0.0, 500.0, 1e9}) {
    for (const std::int64_t count : {0, 1, 2, 13, 1001}) {
      Tally tally(count);
      team.for_ranges(count, cost, [&](std::int64_t begin, std::int64_t end, int) {
        EXPECT_LT(begin, end);
        for (std::int64_t item = begin; item < end; ++item) {
          tally.add(item);
        }
      });
      EXPECT_TRUE(tally.all_are(1)) << count << " items of cost " << cost;
    }
  }
}

TEST(ThreadTeam, KeepsACheapLoopOnTheCallingThread) {
  ThreadTeam team(3);
  std::vector<std::thread::id> callers;
  team.for_ranges(100, 1, [&](std::int64_t, std::int64_t, int) {
    callers.push_back(std::this_thread::get_id());
  });
  EXPECT_EQ(callers, std::vector{std::this_thread::get_id()});
}

TEST(ThreadTeam, GivesTasksThatRunAtOnceDifferentWorkers) {
  ThreadTeam team(4);
  for (int round = 0; round < 10; ++round) {
    std::latch all_running(team.size());
    Tally workers(team.size());
    team.for_each(team.size(), [&](std::int64_t, int worker) {
      all_running.arrive_and_wait();
      workers.add(worker);
    });
    EXPECT_TRUE(workers.all_are(1));
  }
}

TEST(ThreadTeam, RunsNestedLoops) {
  ThreadTeam team(3);
  Tally tally(20 * 30);
  team.for_each(20, [&](std::int64_t outer, int) {
    team.for_each(30, [&](std::int64_t inner, int) { tally.add(outer * 30 + inner); });
  });
  EXPECT_TRUE(tally.all_are(1));
}

TEST(ThreadTeam, ServesSeveralCallersAtOnce) {
  ThreadTeam team(3);
  const auto call = [&] {
    Tally tally(16);
    for (int round = 1; round <= 200; ++round) {
      std::vector<std::atomic<bool>> in_use(team.size());
      team.for_each(16, [&](std::int64_t task, int worker) {
        EXPECT_FALSE(in_use.at(worker).exchange(true));
        tally.add(task);
        in_use[worker] = false;
      });
      ASSERT_TRUE(tally.all_are(round));
    }
  };
  const std::array callers = {std::jthread(call), std::jthread(call), std::jthread(call)};
}

/// Ends only if each of the team's threads takes a task, while all of `together` are running.
void meet(ThreadTeam& team, std::latch& together) {
  team.for_each(team.size(), [&](std::int64_t, int) { together.arrive_and_wait(); });
}

TEST(ThreadPool, HelpsTwoLoopsAtOnce) {
  ThreadTeam team(3, std::make_shared<ThreadPool>(6));
  for (int round = 0; round < 20; ++round) {
    std::latch together(6);
    const std::jthread other([&] { meet(team, together); });
    meet(team, together);
    // In later rounds, the workers have fallen asleep.
    std::this_thread::sleep_for(std::chrono::microseconds(100 * round));
  }
}

TEST(ThreadPool, SendsAWorkerThatBecomesIdleToALoopThatIsUnderWay) {
  const auto pool = std::make_shared<ThreadPool>(2);
  ThreadTeam first(2, pool);
  ThreadTeam second(2, pool);
  std::latch worker_is_busy(3);
  std::latch second_has_started(1);
  const std::jthread other([&] {
    first.for_each(2, [&](std::int64_t, int) {
      worker_is_busy.arrive_and_wait();
      second_has_started.wait();
    });
  });
  worker_is_busy.arrive_and_wait();
  std::latch together(2);
  second.for_each(2, [&](std::int64_t, int worker) {
    if (worker == 0) {
      second_has_started.count_down();
    }
    together.arrive_and_wait();
  });
}

TEST(ThreadPool, GivesALoopNoMoreThreadsThanItsTeamHasEvenInNestedLoops) {
  const auto pool = std::make_shared<ThreadPool>(8);
  const ThreadTeam large(8, pool);
  ThreadTeam small(2, pool);
  std::mutex mutex;
  int running = 0;
  int most = 0;
  const auto count = [&](int change) {
    const std::scoped_lock lock(mutex);
    most = std::max(most, running += change);
  };
  small.for_each(8, [&](std::int64_t, int) {
    small.for_each(8, [&](std::int64_t, int) {
      count(1);
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      count(-1);
    });
  });
  EXPECT_LE(most, 2);
}

TEST(ThreadTeam, RethrowsTheLowestTasksExceptionAndStaysUsable) {
  for (const int size : {1, 3}) {
    ThreadTeam team(size);
    for (const std::int64_t lowest : {30, 0, 99, 50}) {
      const auto task_body = [&](std::int64_t task, int) {
        if (task >= lowest) {
          fail(ErrorCode::kRunFailed, "task {}", task);
        }
      };
      EXPECT_EQ(testing::error_of([&] { team.for_each(100, task_body); }),
                message("task {}", lowest));
    }
    EXPECT_NO_THROW(team.for_each(100, [](std::int64_t, int) {}));
  }
}

TEST(ThreadTeam, PrefersALowerTasksExceptionToAnEarlierOne) {
  // Task 0 fails well after the second thread's task 2 has.
  ThreadTeam team(2);
  std::latch higher_has_failed(1);
  const auto task_body = [&](std::int64_t task, int) {
    if (task == 2) {
      higher_has_failed.count_down();
    } else if (task == 0) {
      higher_has_failed.wait();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    fail(ErrorCode::kRunFailed, "task {}", task);
  };
  EXPECT_EQ(testing::error_of([&] { team.for_each(4, task_body); }), "task 0");
}

}  // namespace
}  // namespace samebit
