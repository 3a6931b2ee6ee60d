// Worker threads that help with the loops of any number of sessions and runs at once. Code that has
// work to share out uses a ThreadTeam, which bounds how many of them one loop gets.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace samebit {

class ThreadPool {
 public:
  /// Workers are started as loops need them, up to `cpus` - 1. The bound rises only if a single
  /// loop asks for more threads than `cpus`.
  explicit ThreadPool(int cpus);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Starts the workers for one loop of `size` threads, unless they are there. Throws if it cannot.
  void prepare(int size);

  /// As ThreadTeam::for_each, after prepare(size). Idle workers help, up to `size` threads in all.
  void run(int size, std::int64_t count, FunctionRef<void(std::int64_t task, int worker)> body);

  /// True in a forked child, which has none of the workers. Nothing else may then be called.
  bool is_orphaned() const;

 private:
  class Workers;

  unsigned forks_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace samebit
