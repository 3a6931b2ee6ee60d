// A libcuda.so.1 for tests, under the prototypes of NVIDIA's header. It is as strict as a real one
// may be: work is put off until somebody waits for it, memory starts as NaN and cannot be touched
// from the host, and every call needs the right context.
//
// It cannot capture a stream, on purpose: during a capture, the host program's own waits for the
// whole GPU would fail.
//
// GPU 0 has four multiprocessors and room for the large tile. GPU 1 has not, and GPU 2 is too old.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <array>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "counters.h"
#include "threads.h"

using Work = std::vector<std::function<void()>>;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
struct CUctx_st {
  int capability;
  int most_shared_bytes;
  int references = 0;
};

struct CUfunc_st {
  CUcontext context;
  const stand_in::KernelSource* source;
  int most_shared_bytes = 48 << 10;
};

struct CUmod_st {
  std::map<std::string, CUfunc_st> functions;
};

struct CUstream_st {
  CUcontext context;
  Work pending;
};

struct CUgraphNode_st {};

/// Its kernels run in the order in which they were added, so each must depend on the one before.
struct CUgraph_st {
  Work work;
  std::list<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  Work work;
};

namespace {

constexpr std::int64_t kMemorySize = std::int64_t{4} << 30;
constexpr std::align_val_t kAlignment{256};

std::array<CUctx_st, 3> contexts = {{{86, 99 << 10}, {75, 64 << 10}, {70, 96 << 10}}};
std::mutex mutex;
stand_in::Counters counts;
/// Never destroyed, since sessions may outlive this library's other variables.
auto& allocations = *new std::map<CUdeviceptr, std::size_t>();
thread_local std::array<CUcontext, 16> context_stack;
thread_local std::size_t context_depth = 0;

CUcontext current_context() {
  if (context_depth == 0 || context_stack[context_depth - 1]->references == 0) {
    stand_in::reject("a call was made without a living context");
  }
  return context_stack[context_depth - 1];
}

/// Runs `action` under the lock, in the current context, and counts the objects that it makes.
template <class Action>
CUresult in_context(int objects, const Action& action) {
  const std::scoped_lock lock(mutex);
  current_context();
  counts.objects_held += objects;
  action();
  return CUDA_SUCCESS;
}

void* checked_memory(CUdeviceptr address, std::size_t size) {
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin() ||
      address + size > std::prev(after)->first + std::prev(after)->second) {
    stand_in::reject("a copy reaches beyond its allocation");
  }
  return stand_in::host_pointer(address);
}

void enqueue(CUstream stream, std::function<void()> work) {
  if (stream->context != current_context()) {
    stand_in::reject("a stream was used in another context");
  }
  stream->pending.push_back(std::move(work));
}

/// Empty if the driver would refuse the launch.
std::function<void()> work_of(const CUDA_KERNEL_NODE_PARAMS& launch) {
  constexpr std::size_t kMostArgumentBytes = 4096;
  const stand_in::KernelSource* source = launch.func->source;
  if (launch.gridDimX == 0 ||
      launch.gridDimY * launch.gridDimZ * launch.blockDimY * launch.blockDimZ != 1 ||
      launch.extra != nullptr ||
      std::cmp_greater(launch.sharedMemBytes, launch.func->most_shared_bytes) ||
      source->argument_size > kMostArgumentBytes || launch.func->context != current_context()) {
    return {};
  }
  const std::scoped_lock lock(mutex);
  ++counts.kernel_launches;
  counts.large_tile_launches += launch.sharedMemBytes > 48 << 10 ? 1 : 0;
  const auto* given = static_cast<const std::byte*>(launch.kernelParams[0]);
  return [=, arguments = std::vector(given, given + source->argument_size)] {
    stand_in::run_grid(launch.gridDimX, launch.blockDimX, launch.sharedMemBytes,
                       [&] { source->run(arguments.data()); });
  };
}

}  // namespace

stand_in::Counters stand_in::counters() {
  const std::scoped_lock lock(mutex);
  return counts;
}

CUresult cuInit(unsigned /*flags*/) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == '\0' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = std::getenv("STAND_IN_OLD_DRIVER") == nullptr ? CUDA_VERSION : 11080;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  *text = result == CUDA_ERROR_NO_DEVICE       ? "there is no device"
          : result == CUDA_ERROR_OUT_OF_MEMORY ? "the device is full"
                                               : "the call is invalid";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = contexts.size();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const CUctx_st& gpu = contexts.at(device);
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu.capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu.capability % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu.most_shared_bytes}};
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const std::scoped_lock lock(mutex);
  *context = &contexts.at(device);
  ++(*context)->references;
  ++counts.objects_held;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  const std::scoped_lock lock(mutex);
  --contexts.at(device).references;
  --counts.objects_held;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.at(context_depth++) = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = context_stack.at(--context_depth);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  constexpr std::uint32_t kFatBinary = 0xBA55ED50;
  if (*static_cast<const std::uint32_t*>(image) != kFatBinary) {
    return CUDA_ERROR_INVALID_IMAGE;
  }
  return in_context(1, [&] { *module = new CUmod_st; });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context(-1, [&] { delete module; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const stand_in::KernelSource* source = stand_in::find_kernel(name);
  return source == nullptr ? CUDA_ERROR_NOT_FOUND : in_context(0, [&] {
    *function =
        &module->functions.try_emplace(name, CUfunc_st{current_context(), source}).first->second;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      value > function->context->most_shared_bytes) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return in_context(0, [&] { function->most_shared_bytes = value; });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
  if (size == 0 || std::cmp_greater(size, kMemorySize - stand_in::counters().bytes_held)) {
    return size == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
  }
  return in_context(0, [&] {
    void* memory = std::memset(operator new(size, kAlignment), 0xFF, size);
    *address = reinterpret_cast<CUdeviceptr>(memory) + stand_in::kDeviceBit;
    allocations[*address] = size;
    counts.bytes_held += static_cast<std::int64_t>(size);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return in_context(0, [&] {
    counts.bytes_held -= static_cast<std::int64_t>(allocations.at(address));
    allocations.erase(address);
    operator delete(stand_in::host_pointer(address), kAlignment);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, std::size_t size,
                           CUstream stream) {
  return in_context(0, [&] {
    counts.bytes_uploaded += static_cast<std::int64_t>(size);
    enqueue(stream, [=] { std::memcpy(checked_memory(target, size), source, size); });
  });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, std::size_t size, CUstream stream) {
  return in_context(0, [&] {
    enqueue(stream, [=] { std::memcpy(target, checked_memory(source, size), size); });
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return in_context(1, [&] { *stream = new CUstream_st{current_context()}; });
}

CUresult cuStreamDestroy(CUstream stream) {
  return in_context(-1, [&] { delete stream; });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context(0, [&] {
    for (const auto& work : std::exchange(stream->pending, {})) {
      work();
    }
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  const auto work = work_of({function, blocks, grid_y, grid_z, threads, block_y, block_z,
                             shared_bytes, parameters, extra});
  return work ? in_context(0, [&] { enqueue(stream, work); }) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return in_context(1, [&] { *graph = new CUgraph_st; });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              std::size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
  if (count != (graph->nodes.empty() ? 0 : 1) ||
      (count == 1 && *dependencies != &graph->nodes.back())) {
    stand_in::reject("a graph's kernel does not wait for the one before it");
  }
  const auto work = work_of(*launch);
  if (!work) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  graph->work.push_back(work);
  *node = &graph->nodes.emplace_back();
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return in_context(1, [&] { *executable = new CUgraphExec_st{graph->work}; });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return in_context(-1, [&] { delete graph; });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return in_context(-1, [&] { delete executable; });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return in_context(0, [&] {
    ++counts.graph_launches;
    for (const auto& work : executable->work) {
      enqueue(stream, work);
    }
  });
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
