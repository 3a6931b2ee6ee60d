// What sessions have in common: the operators that their models may use, and one pool of threads.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "ops/core/registry.h"
#include "samebit/session.h"

namespace samebit {

struct Environment {
  /// Has the standard operators, and a pool for the available CPUs.
  Environment();

  /// The environment that sessions get by default. It is destroyed, with its threads, after the
  /// last session that uses it. A forked child gets a new one.
  static std::shared_ptr<const Environment> shared();
  /// Makes shared() give this one, for as long as the caller keeps it.
  static void share(const std::shared_ptr<const Environment>& environment);
  static std::shared_ptr<const Environment> of(const SessionOptions& options) {
    return options.environment ? options.environment : shared();
  }

  ops::Registry registry;
  std::shared_ptr<ThreadPool> pool;
  /// The shared environment that this one is a copy of, kept so that later sessions get its pool.
  std::shared_ptr<const Environment> base;
  /// The names in the registry that are not samebit's own, and the libraries that they came from.
  std::vector<std::string> custom_operators;
  std::vector<std::string> custom_libraries;
};

}  // namespace samebit
