// One line on standard error that says what is going on and for how long. It appears only on a
// terminal, only once the work has taken a moment, and is gone when the work ends.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace samebit::cli {

class Progress {
 public:
  explicit Progress(std::string activity);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// The text must be escaped already.
  void update(std::string activity);

 private:
  void draw_until_done();

  std::mutex mutex_;
  std::condition_variable ended_;
  std::string activity_;
  bool is_done_ = false;
  std::thread painter_;
};

}  // namespace samebit::cli
