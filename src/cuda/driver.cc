#include "cuda/driver.h"

#include "base/format.h"
#include "base/process.h"
#include "cuda/fusions.h"

namespace samebit::cuda {
namespace {

/// The compute capability that the PTX is built for, as major * 10 + minor.
constexpr int kLeastCapability = 75;

Driver open_driver() {
  Driver functions;
  try {
#define SAMEBIT_TEXT(name) #name
#define SAMEBIT_LOAD(name)                                     \
  functions.name = reinterpret_cast<decltype(functions.name)>( \
      load_function("libcuda.so.1", SAMEBIT_TEXT(name)));
    SAMEBIT_DRIVER_FUNCTIONS(SAMEBIT_LOAD)
  } catch (const Error& error) {
    fail(ErrorCode::kUnsupported, "the cuda back end needs NVIDIA's driver: {}", error.what());
  }
  return functions;
}

template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string_view reason_for(CUresult result) {
  const char* reason = nullptr;
  driver().cuGetErrorString(result, &reason);
  return reason == nullptr ? "an unknown error" : reason;
}

}  // namespace

const Driver& driver() {
  static const Driver functions = open_driver();
  return functions;
}

void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) {
    fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::kOutOfMemory : ErrorCode::kRunFailed,
         "cannot {}: {} (CUDA error {})", action, reason_for(result), static_cast<int>(result));
  }
}

int attribute_of(CUdevice gpu, CUdevice_attribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, gpu), "ask the GPU what it is");
  return value;
}

CUdevice find_gpu(int device_id) {
  if (const CUresult result = driver().cuInit(0); result != CUDA_SUCCESS) {
    fail(ErrorCode::kUnsupported, "the cuda back end needs a GPU, but NVIDIA's driver says: {}",
         reason_for(result));
  }
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "ask the driver for its version");
  if (version / 1000 < CUDA_VERSION / 1000) {
    fail(ErrorCode::kUnsupported,
         "the cuda back end needs a driver for CUDA {} or later, but this one is for {}.{}",
         CUDA_VERSION / 1000, version / 1000, version % 1000 / 10);
  }
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (device_id < 0 || device_id >= count) {
    fail(ErrorCode::kInvalidArgument, "device_id is {}, but must be from 0 to {}", device_id,
         count - 1);
  }
  CUdevice gpu = 0;
  check(driver().cuDeviceGet(&gpu, device_id), "open the GPU");
  const int major = attribute_of(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = attribute_of(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (major * 10 + minor < kLeastCapability) {
    fail(ErrorCode::kUnsupported,
         "the cuda back end needs compute capability 7.5 or more, but GPU {} has {}.{}", device_id,
         major, minor);
  }
  return gpu;
}

bool has_driver() {
  static const bool has = succeeds(driver);
  return has;
}

bool has_gpu() {
  return has_driver() && succeeds([] { find_gpu(0); });
}

void expect_gpu(int device_id) {
  find_gpu(device_id);
}

}  // namespace samebit::cuda
