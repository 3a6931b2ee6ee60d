#include "runtime/environment.h"

#include <mutex>

#include "base/fork.h"
#include "base/system.h"
#include "ops/standard_operators.h"

namespace samebit {
namespace {

struct CurrentEnvironment {
  ForkSafeMutex mutex;
  std::weak_ptr<const Environment> environment;
};

CurrentEnvironment& current_environment() {
  return made_once([] { return CurrentEnvironment(); });
}

}  // namespace

Environment::Environment()
    : registry(ops::standard_operators()), pool(std::make_shared<ThreadPool>(available_cpus())) {}

std::shared_ptr<const Environment> Environment::shared() {
  CurrentEnvironment& current = current_environment();
  const std::scoped_lock lock(current.mutex);
  std::shared_ptr<const Environment> environment = current.environment.lock();
  if (!environment || environment->pool->is_orphaned()) {
    current.environment = environment = std::make_shared<const Environment>();
  }
  return environment;
}

void Environment::share(const std::shared_ptr<const Environment>& environment) {
  const std::scoped_lock lock(current_environment().mutex);
  current_environment().environment = environment;
}

}  // namespace samebit
