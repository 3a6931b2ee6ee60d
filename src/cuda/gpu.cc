#include "cuda/gpu.h"

#include <algorithm>

#include "base/format.h"
#include "cuda/kernels/arguments.h"
#include "cuda/operand.h"
#include "cuda/stream.h"

extern "C" const unsigned char samebit_cuda_image[];

namespace samebit::cuda {
namespace {

/// The kernels are loaded once for all the sessions that live on a GPU, whose context is current.
std::shared_ptr<CUmod_st> shared_module(CUcontext context) {
  static ForkSafeMutex mutex;
  const std::scoped_lock lock(mutex);
  static std::map<CUcontext, std::weak_ptr<CUmod_st>> modules;
  if (std::shared_ptr<CUmod_st> kernels = modules[context].lock()) {
    return kernels;
  }
  CUmodule loaded = nullptr;
  if (const CUresult result = driver().cuModuleLoadData(&loaded, samebit_cuda_image);
      result != CUDA_SUCCESS) {
    check(result, message("load the kernels, which need a driver for CUDA {}.{} or later",
                          CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10));
  }
  std::shared_ptr<CUmod_st> kernels = {loaded, [context](CUmodule module) {
                                         const Current during(context);
                                         driver().cuModuleUnload(module);
                                       }};
  modules[context] = kernels;
  return kernels;
}

}  // namespace

Gpu::Gpu(int device_id, std::uint64_t memory_limit)
    : device_(find_gpu(device_id)),
      multiprocessors_(attribute_of(device_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
      fits_large_tile_(
          attribute_of(device_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) >=
          ProductTile<kLargeTile>::kSharedBytes),
      memory_limit_(memory_limit) {
  CUcontext primary = nullptr;
  check(driver().cuDevicePrimaryCtxRetain(&primary, device_), "start the GPU");
  context_ = {primary,
              [device = device_](CUcontext) { driver().cuDevicePrimaryCtxRelease(device); }};
  load_kernels();
}

void Gpu::load_kernels() {
  const Current current(context());
  module_ = shared_module(context());
#define SAMEBIT_NAME(name, Arguments) "samebit_" #name,
  for (const char* name : {SAMEBIT_CUDA_KERNELS(SAMEBIT_NAME)}) {
    check(driver().cuModuleGetFunction(&functions_.emplace_back(), module_.get(), name),
          "find a kernel");
    if (fits_large_tile_ && std::string_view(name).ends_with("_large")) {
      check(driver().cuFuncSetAttribute(functions_.back(),
                                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        ProductTile<kLargeTile>::kSharedBytes),
            "reserve shared memory");
    }
  }
}

std::unique_ptr<Queue> Gpu::make_queue() {
  return std::make_unique<Stream>(shared_from_this());
}

Memory Gpu::allocate(std::size_t size) {
  const std::uint64_t used = memory_used_.fetch_add(size);
  if (memory_limit_ != 0 && used + size > memory_limit_) {
    memory_used_ -= size;
    fail(ErrorCode::kOutOfMemory,
         "cannot allocate {} bytes on the GPU: with the {} in use, that is past gpu_mem_limit={}",
         size, used, memory_limit_);
  }
  const Current current(context());
  CUdeviceptr address = 0;
  if (const CUresult result = driver().cuMemAlloc(&address, std::max<std::size_t>(size, 1));
      result != CUDA_SUCCESS) {
    memory_used_ -= size;
    check(result, message("allocate {} bytes on the GPU", size));
  }
  // A weak pointer keeps a deleter alive after it has run, so this one drops its Gpu explicitly.
  const auto free = [gpu = shared_from_this(), size](std::byte* memory) mutable {
    const std::shared_ptr<Gpu> owner = std::move(gpu);
    const Current during(owner->context());
    driver().cuMemFree(device_address(memory));
    owner->memory_used_ -= size;
  };
  return {reinterpret_cast<std::byte*>(address), free};  // NOLINT(*-int-to-ptr)
}

Memory Gpu::upload(const void* data, std::size_t size) {
  Memory memory = allocate(size);
  Stream(shared_from_this()).upload(static_cast<const std::byte*>(data), memory.get(), size);
  return memory;
}

Memory Gpu::copy_of(const Tensor& constant) {
  const std::scoped_lock lock(mutex_);
  const std::pair key(constant.data(), constant.byte_size());
  Memory memory = copies_[key].lock();
  if (!memory) {
    const auto both = std::make_shared<std::pair<Tensor, Memory>>(
        constant, upload(constant.data(), constant.byte_size()));
    memory = Memory(both, both->second.get());
    std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
    copies_[key] = memory;
  }
  return memory;
}

Kernel Gpu::copy(ElementType type, const Shape& shape, Address source,
                 const Strides& source_strides, Address target, const Strides& target_strides) {
  return copy_kernel(shape, {type, source, source_strides}, {type, target, target_strides});
}

}  // namespace samebit::cuda
