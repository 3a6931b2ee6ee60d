// Takes the place of this folder's other files in a build without nvcc.
#include "base/format.h"
#include "cuda/fusions.h"

namespace samebit::cuda {

bool has_driver() {
  return false;
}

bool has_gpu() {
  return false;
}

void expect_gpu(int /*device_id*/) {
  throw_error(ErrorCode::kUnsupported,
              "this samebit was built without the cuda back end; build it on Linux with nvcc on "
              "PATH");
}

FusionTable fusion_table(int device_id, std::uint64_t /*memory_limit*/) {
  expect_gpu(device_id);
  return {};
}

}  // namespace samebit::cuda
