// What the cuda back end's steps have in common: a base class, and the uploading of weights. It
// also declares the fusions that make the steps, which fusions.cc puts in order.
#pragma once

#include <optional>

#include "cuda/operand.h"
#include "fuse/claimer.h"

namespace samebit::cuda {

/// Copies a tensor to new memory on the GPU, dense in `order`.
Memory upload(Gpu& gpu, const Tensor& tensor, const Order& order);
/// As upload(), for a constant. All of a session's steps share one copy.
Memory upload_weights(Claimer& claimer, Gpu& gpu, ValueId constant, const Order& order);

/// The tensor's elements, dense in `order`, on the host.
Tensor rearranged(const Tensor& tensor, const Order& order);

/// A step that starts on the GPU. `id` is the first node of its claim.
class GpuStep : public Step {
 public:
  GpuStep(const Claimer& claimer, const Gpu& gpu, NodeId id)
      : gpu_(gpu), graph_(claimer.index().graph()), node_(claimer.node(id)) {}

  void bind(Binder& binder) const final {
    binder.move_to(Processor::kDevice);
    bind_on_gpu(binder);
  }

 protected:
  virtual void bind_on_gpu(Binder& binder) const = 0;

  ElementType type(ValueId value) const { return graph_.values[value].type.element; }

  /// In its present layout.
  Operand read(Binder& binder, ValueId value) const {
    return read_under(binder, type(value), value, binder.shape(value));
  }

  /// Dense in `order`, from a copy if need be.
  Operand read(Binder& binder, ValueId value, const Order& order) const;

  const Gpu& gpu_;
  const LoweredGraph& graph_;
  const Node& node_;
};

/// A Fusion that is also given the GPU.
using GpuFusion = std::optional<Claim>(Claimer& claimer, Gpu& gpu, NodeId id);

GpuFusion claim_matmul;
GpuFusion claim_integer_product;
GpuFusion claim_conv;
GpuFusion claim_pool;
GpuFusion claim_rows;
GpuFusion claim_movement;
GpuFusion claim_chain;
GpuFusion claim_numbers;

}  // namespace samebit::cuda
