// NVIDIA's driver, opened at run time. Its header gives the types, and the versioned names.
#pragma once

#include <cuda.h>

#include <string_view>

// clang-format off
#define SAMEBIT_DRIVER_FUNCTIONS(X)                                                           \
  X(cuInit) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetAttribute)    \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent)                \
  X(cuCtxPopCurrent) X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction)             \
  X(cuFuncSetAttribute) X(cuMemAlloc) X(cuMemFree) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync)  \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuLaunchKernel)               \
  X(cuGraphCreate) X(cuGraphAddKernelNode) X(cuGraphInstantiateWithFlags)                     \
  X(cuGraphDestroy) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuDriverGetVersion)
// clang-format on

namespace samebit::cuda {

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SAMEBIT_MEMBER(name) decltype(&::name) name = nullptr;
  SAMEBIT_DRIVER_FUNCTIONS(SAMEBIT_MEMBER)  // NOLINT(*-identifier-naming): the driver's names.
#undef SAMEBIT_MEMBER
};

/// Throws if the driver is not installed.
const Driver& driver();

/// Throws "cannot `action`", with the driver's reason, unless that is success.
void check(CUresult result, std::string_view action);

/// Starts the driver. Throws, saying what is missing, unless the kernels can run on that GPU.
CUdevice find_gpu(int device_id);

int attribute_of(CUdevice gpu, CUdevice_attribute attribute);

/// Makes a context the thread's own for a while, and then gives the host program its own back.
class Current {
 public:
  explicit Current(CUcontext context)
      : is_pushed_(driver().cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  ~Current() {
    if (CUcontext popped = nullptr; is_pushed_) {
      driver().cuCtxPopCurrent(&popped);
    }
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  /// If not, the next call of the driver fails too, and says why.
  bool is_pushed_;
};

}  // namespace samebit::cuda
