// NVIDIA's driver library, opened at run time so that samebit also loads where it is missing.
// cuda.h supplies only the types, and the macros that give each function its versioned name.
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

/// Unless `result` is success, throws "cannot `action`" with the driver's reason.
void check(CUresult result, std::string_view action);

/// Starts the driver. Throws, saying what is missing, unless the kernels can run on that GPU.
CUdevice find_gpu(int device_id);

int attribute_of(CUdevice gpu, CUdevice_attribute attribute);

/// Makes a context current on this thread for a scope, and then restores the host program's.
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
  /// If the push failed, the next call of the driver fails too, and says why.
  bool is_pushed_;
};

}  // namespace samebit::cuda
