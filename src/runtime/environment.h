// What sessions have in common: the operators that their models may use, and one pool of threads.
#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "ops/core/registry.h"

namespace samebit {

struct Environment {
  /// Has the standard operators, and a pool for the available CPUs.
  Environment();

  /// The environment that sessions get by default. It is destroyed, with its threads, after the
  /// last session that uses it. A forked child gets a new one.
  static std::shared_ptr<const Environment> shared();

  ops::Registry registry;
  std::shared_ptr<ThreadPool> pool;
};

}  // namespace samebit
