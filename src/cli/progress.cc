#include "cli/progress.h"

#include <chrono>
#include <cstdio>
#include <utility>

#include "base/format.h"
#include "base/system.h"

namespace samebit::cli {
namespace {

constexpr std::chrono::milliseconds kInterval(500);
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string activity) : activity_(std::move(activity)) {
  if (error_stream_is_terminal() && environment_variable("TERM") != "dumb") {
    painter_ = std::thread([this] { draw_until_done(); });
  }
}

Progress::~Progress() {
  if (painter_.joinable()) {
    {
      const std::scoped_lock lock(mutex_);
      is_done_ = true;
    }
    ended_.notify_one();
    painter_.join();
  }
}

void Progress::update(std::string activity) {
  const std::scoped_lock lock(mutex_);
  activity_ = std::move(activity);
}

void Progress::draw_until_done() {
  const auto start = std::chrono::steady_clock::now();
  bool has_drawn = false;
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, kInterval, [this] { return is_done_; })) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    // Cut short, because a line that wraps cannot be erased.
    const std::string line = message("{}{:.68} ({:.0f} s)", kEraseLine, activity_, elapsed.count());
    std::fputs(line.c_str(), stderr);
    has_drawn = true;
  }
  if (has_drawn) {
    std::fputs(kEraseLine, stderr);
  }
}

}  // namespace samebit::cli
