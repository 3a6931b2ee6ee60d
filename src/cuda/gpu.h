// One session's hold on a GPU: the context, the kernels and the memory. All of it is given back
// when the last allocation and stream are gone.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/fork.h"
#include "cuda/driver.h"
#include "plan/device.h"

namespace samebit::cuda {

using Memory = std::shared_ptr<std::byte>;

class Gpu final : public Device, public std::enable_shared_from_this<Gpu> {
 public:
  /// A `memory_limit` of 0 is none.
  Gpu(int device_id, std::uint64_t memory_limit);

  const char* name() const override { return "cuda"; }
  std::unique_ptr<Queue> make_queue() override;
  Memory copy_of(const Tensor& constant) override;
  Kernel copy(ElementType type, const Shape& shape, Address source, const Strides& source_strides,
              Address target, const Strides& target_strides) override;

  Memory allocate(std::size_t size);
  Memory upload(const void* data, std::size_t size);

  CUcontext context() const { return context_.get(); }
  /// `number` is the kernel's position in SAMEBIT_CUDA_KERNELS.
  CUfunction function(int number) const { return functions_[number]; }
  int multiprocessors() const { return multiprocessors_; }
  bool fits_large_tile() const { return fits_large_tile_; }

 private:
  void load_kernels();

  CUdevice device_;
  int multiprocessors_;
  bool fits_large_tile_;
  std::uint64_t memory_limit_;
  std::atomic<std::uint64_t> memory_used_ = 0;
  std::shared_ptr<CUctx_st> context_;
  std::shared_ptr<CUmod_st> module_;
  std::vector<CUfunction> functions_;

  ForkSafeMutex mutex_;
  /// Uploaded constants, by the address and size of the original, which each copy keeps alive.
  std::map<std::pair<const void*, std::size_t>, std::weak_ptr<std::byte>> copies_;
};

inline CUdeviceptr device_address(const std::byte* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace samebit::cuda
