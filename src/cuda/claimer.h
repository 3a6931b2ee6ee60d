// What the cuda back end's families of steps work with while they claim nodes.
#pragma once

#include <optional>

#include "cuda/operand.h"
#include "fuse/claimer.h"

namespace samebit::cuda {

class Claimer : public cpu::Claimer {
 public:
  Claimer(const GraphIndex& index, const cpu::Kernels& kernels, cpu::WeightCache& weights, Gpu& gpu)
      : cpu::Claimer(index, kernels, weights), gpu_(gpu) {}

  Gpu& gpu() const { return gpu_; }

  /// A constant on the GPU, dense in that order. All of a session's steps share one copy.
  Memory weights(ValueId constant, const Order& order);

  /// The same for any tensor, in memory of its own.
  Memory upload(const Tensor& tensor, const Order& order) const;

 private:
  Gpu& gpu_;
};

/// The tensor's elements, dense in that order.
Tensor rearranged(const Tensor& tensor, const Order& order);

/// A step that starts on the GPU. `node` is the first of its claim.
class GpuStep : public Step {
 public:
  GpuStep(const Claimer& claimer, NodeId id)
      : gpu_(claimer.gpu()), graph_(claimer.index().graph()), node_(claimer.node(id)) {}

  void bind(Binder& binder) const final {
    binder.move_to(Processor::kDevice);
    bind_on_gpu(binder);
  }

 protected:
  virtual void bind_on_gpu(Binder& binder) const = 0;

  ElementType type(ValueId value) const { return graph_.values[value].type.element; }

  /// As it lies.
  Operand read(Binder& binder, ValueId value) const {
    return read_under(binder, type(value), value, binder.shape(value));
  }

  /// Dense, in that order.
  Operand read(Binder& binder, ValueId value, const Order& order) const;

  const Gpu& gpu_;
  const LoweredGraph& graph_;
  const Node& node_;
};

// The families, as in fuse/claimer.h.
std::optional<Claim> claim_matmul(Claimer& claimer, NodeId id);
std::optional<Claim> claim_integer_product(Claimer& claimer, NodeId id);
std::optional<Claim> claim_conv(Claimer& claimer, NodeId id);
std::optional<Claim> claim_pool(Claimer& claimer, NodeId id);
std::optional<Claim> claim_rows(Claimer& claimer, NodeId id);
std::optional<Claim> claim_movement(Claimer& claimer, NodeId id);
std::optional<Claim> claim_chain(Claimer& claimer, NodeId id);
std::optional<Claim> claim_numbers(Claimer& claimer, NodeId id);

}  // namespace samebit::cuda
