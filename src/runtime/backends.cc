#include "runtime/backends.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/system.h"
#include "cpu/fusions.h"
#include "cpu/target.h"
#include "cuda/fusions.h"

namespace samebit {

SessionOptions resolved(SessionOptions options) {
  if (std::ranges::count(kBackendNames, options.backend) == 0) {
    fail(ErrorCode::kInvalidArgument, "there is no back end {}; choose one of {}",
         quote(options.backend), join(backends()));
  }
  if (options.threads < 0 || options.threads > kMostThreads) {
    fail(ErrorCode::kInvalidArgument,
         "the thread count is {}, but must be from 1 to {}, or 0 for one per CPU", options.threads,
         kMostThreads);
  }
  options.threads = options.threads == 0 ? available_cpus() : options.threads;
  options.target = cpu::choose_target(options.target).name;
  return options;
}

std::unique_ptr<Backend> backend_for(const SessionOptions& options) {
  if (options.backend == "reference") {
    return nullptr;
  }
  // The GPU chooses first, and the CPU gets the nodes that it leaves.
  std::vector<FusionTable> tables;
  if (options.backend == "cuda") {
    tables.push_back(cuda::fusion_table(options.device_id, options.gpu_mem_limit));
  }
  tables.push_back(cpu::fusion_table(cpu::choose_target(options.target).kernels));
  return make_backend(std::move(tables));
}

}  // namespace samebit
