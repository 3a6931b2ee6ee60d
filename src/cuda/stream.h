// One run's stream and arena. Work that comes a second time is recorded as a CUDA graph, and from
// then on takes one call of the driver.
#pragma once

#include <map>
#include <memory>

#include "cuda/gpu.h"

namespace samebit::cuda {

class Stream final : public Queue {
 public:
  explicit Stream(std::shared_ptr<Gpu> gpu);
  ~Stream() override;

  std::byte* arena(std::size_t size) override;
  void upload(const std::byte* source, std::byte* target, std::size_t size) override;
  void download(const std::byte* source, std::byte* target, std::size_t size) override;
  void finish() override;
  void submit(const std::shared_ptr<const void>& identity, FunctionRef<void()> kernels) override;

  /// `arguments` are copied before this returns.
  void launch(int function, unsigned blocks, unsigned shared_bytes, void* arguments);

 private:
  struct Recording {
    std::weak_ptr<const void> identity;
    /// Null until the same work is submitted a second time.
    std::shared_ptr<CUgraphExec_st> graph;
  };

  /// Builds the graph node by node. Capturing the stream would be less work, but while a capture
  /// lasts, any thread of the host program that waits for the whole GPU gets an error.
  std::shared_ptr<CUgraphExec_st> record(FunctionRef<void()> kernels);

  std::shared_ptr<Gpu> gpu_;
  CUstream stream_ = nullptr;
  /// While record() runs, kernels are added to this graph, each after the last.
  CUgraph unfinished_graph_ = nullptr;
  CUgraphNode last_node_ = nullptr;
  Memory arena_;
  std::size_t arena_size_ = 0;
  std::map<const void*, Recording> recordings_;
};

}  // namespace samebit::cuda
