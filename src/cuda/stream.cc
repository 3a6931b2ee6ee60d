#include "cuda/stream.h"

#include <utility>

#include "cuda/kernels/arguments.h"

namespace samebit::cuda {

Stream::Stream(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {
  const Current current(gpu_->context());
  check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
}

Stream::~Stream() {
  const Current current(gpu_->context());
  driver().cuStreamSynchronize(stream_);
  recordings_.clear();
  driver().cuStreamDestroy(stream_);
}

std::byte* Stream::arena(std::size_t size) {
  if (size > arena_size_) {
    const Current current(gpu_->context());
    finish();
    recordings_.clear();
    arena_.reset();
    arena_size_ = 0;
    arena_ = gpu_->allocate(size);
    arena_size_ = size;
  }
  return arena_.get();
}

void Stream::upload(const std::byte* source, std::byte* target, std::size_t size) {
  const Current current(gpu_->context());
  if (size > 0) {
    check(driver().cuMemcpyHtoDAsync(device_address(target), source, size, stream_),
          "copy to the GPU");
  }
  finish();
}

void Stream::download(const std::byte* source, std::byte* target, std::size_t size) {
  const Current current(gpu_->context());
  if (size > 0) {
    check(driver().cuMemcpyDtoHAsync(target, device_address(source), size, stream_),
          "copy from the GPU");
  }
  finish();
}

void Stream::finish() {
  const Current current(gpu_->context());
  check(driver().cuStreamSynchronize(stream_), "finish the work on the GPU");
}

void Stream::launch(int function, unsigned blocks, unsigned shared_bytes, void* arguments) {
  const Current current(gpu_->context());
  if (unfinished_graph_ != nullptr) {
    const CUDA_KERNEL_NODE_PARAMS kernel = {.func = gpu_->function(function),
                                            .gridDimX = blocks,
                                            .gridDimY = 1,
                                            .gridDimZ = 1,
                                            .blockDimX = kBlockThreads,
                                            .blockDimY = 1,
                                            .blockDimZ = 1,
                                            .sharedMemBytes = shared_bytes,
                                            .kernelParams = &arguments};
    const CUgraphNode before = last_node_;
    check(driver().cuGraphAddKernelNode(&last_node_, unfinished_graph_,
                                        before == nullptr ? nullptr : &before,
                                        before == nullptr ? 0 : 1, &kernel),
          "record a kernel");
    return;
  }
  check(driver().cuLaunchKernel(gpu_->function(function), blocks, 1, 1, kBlockThreads, 1, 1,
                                shared_bytes, stream_, &arguments, nullptr),
        "start a kernel");
}

void Stream::submit(const std::shared_ptr<const void>& identity, FunctionRef<void()> kernels) {
  const Current current(gpu_->context());
  const auto found = recordings_.find(identity.get());
  if (found == recordings_.end() || found->second.identity.expired()) {
    // A decoder's shapes never come again, and recording costs more than launching.
    std::erase_if(recordings_, [](const auto& entry) { return entry.second.identity.expired(); });
    recordings_[identity.get()] = {identity};
    kernels();
    return;
  }
  if (!found->second.graph) {
    found->second.graph = record(kernels);
  }
  check(driver().cuGraphLaunch(found->second.graph.get(), stream_), "replay the kernels");
}

std::shared_ptr<CUgraphExec_st> Stream::record(FunctionRef<void()> kernels) {
  constexpr std::string_view kAction = "record the kernels";
  check(driver().cuGraphCreate(&unfinished_graph_, 0), kAction);
  last_node_ = nullptr;
  const auto finish_graph = [this](CUgraph made) {
    unfinished_graph_ = nullptr;
    driver().cuGraphDestroy(made);
  };
  const std::unique_ptr<CUgraph_st, decltype(finish_graph)> graph(unfinished_graph_, finish_graph);
  kernels();
  CUgraphExec executable = nullptr;
  check(driver().cuGraphInstantiateWithFlags(&executable, graph.get(), 0), kAction);
  return {executable, driver().cuGraphExecDestroy};
}

}  // namespace samebit::cuda
