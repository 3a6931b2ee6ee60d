// Worker threads that help with the loops of any number of sessions and runs at once. Code that has
// work to share out uses a ThreadTeam, which bounds how many of them one loop gets.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace samebit {

class ThreadPool {
 public:
  /// Workers are started as loops need them, but no more than make `cpus` threads together with one
  /// caller. Only a single loop that asks for more raises that bound.
  explicit ThreadPool(int cpus);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Starts the workers for one loop of `size` threads, unless they are there. Throws if it cannot.
  void prepare(int size);

  /// As ThreadTeam::for_each, for a prepared size. Whichever workers are idle help, up to that
  /// size.
  void run(int size, std::int64_t count, FunctionRef<void(std::int64_t task, int worker)> body);

  /// In a forked child, which has none of the workers. Nothing else may then be called.
  bool is_orphaned() const;

 private:
  class Workers;

  unsigned forks_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace samebit
