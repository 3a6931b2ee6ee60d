#include "runtime/environment.h"

#include <mutex>

#include "base/fork.h"
#include "base/system.h"
#include "ops/standard_operators.h"

namespace samebit {

Environment::Environment()
    : registry(ops::standard_operators()), pool(std::make_shared<ThreadPool>(available_cpus())) {}

std::shared_ptr<const Environment> Environment::shared() {
  struct Current {
    ForkSafeMutex mutex;
    std::weak_ptr<const Environment> environment;
  };
  Current& current = made_once([] { return Current(); });
  const std::scoped_lock lock(current.mutex);
  std::shared_ptr<const Environment> environment = current.environment.lock();
  if (!environment || environment->pool->is_orphaned()) {
    current.environment = environment = std::make_shared<const Environment>();
  }
  return environment;
}

}  // namespace samebit
