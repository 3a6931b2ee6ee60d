// Runs an elementwise program on the CPU, as a step of its own or as the tail of a heavy step.
//
// A tail is applied in up to three parts. The heavy kernel does what fits an Epilogue in registers.
// The rest passes over each region of the result while that is in the cache. Instructions that
// change the shape, or whose operands lie badly, get passes over memory of their own.
#pragma once

#include <cstddef>
#include <vector>

#include "cpu/elementwise/bound_program.h"
#include "fuse/layout.h"

namespace samebit::cpu {

/// A tensor with these strides as Rows, without their data, that match `layout` element for
/// element. Absent if its strides do not allow that.
std::optional<Rows> as_rows(const Shape& shape, const Strides& strides, const RowLayout& layout);

/// Rows whose data a frame gives or, for a step's own weights, that have their data already.
struct BoundRows {
  Address address;
  Rows rows;

  Rows in(const Frame& frame) const {
    return {address.buffer < 0 ? rows.data : frame.at<const float>(address), rows.stride,
            rows.repeats};
  }
};

/// Where a heavy kernel writes, and what it does to its results first.
struct BoundOutput {
  Address address;
  BoundRows scale;
  BoundRows bias;
  BoundRows addend;
  Epilogue clamp;
  /// How many instructions of the tail are applied by the time that the kernel ends.
  std::size_t length = 0;

  Epilogue epilogue(const Frame& frame) const {
    return {scale.in(frame), bias.in(frame), addend.in(frame), clamp.clamps, clamp.low, clamp.high};
  }
};

/// An output with further instructions after its epilogue.
struct FusedOutput : BoundOutput {
  /// Applies those instructions to results that are stored, and best still in the cache.
  void complete(const Kernels& kernels, const Frame& frame, const Region& region) const;

  BoundProgram rest;
  std::vector<BoundRows> tensors;
  Index stride = 0;
};

class Chain {
 public:
  /// The tail of the last of `nodes`, to which it adds those that it takes.
  Chain(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes);
  Chain(const Kernels& kernels, Program program)
      : kernels_(kernels), program_(std::move(program)) {}

  /// For a kernel that computes `result` in `layout`, and adds `bias` to it if that is not null.
  BoundOutput bind_output(Binder& binder, ValueId result, const RowLayout& layout,
                          const float* bias = nullptr) const;
  /// The same for a kernel that calls FusedOutput::complete on all that it stores.
  FusedOutput bind_fused_output(Binder& binder, ValueId result, const RowLayout& layout) const;

  /// The same for one that applies no epilogue.
  FusedOutput bind_plain_output(Binder& binder, ValueId result, const RowLayout& layout) const;

  /// Emits the passes for the instructions from `first` on.
  void bind_rest(Binder& binder, std::size_t first) const;

 private:
  /// Returns all but the address.
  BoundOutput bind_epilogue(Binder& binder, ValueId result, const RowLayout& layout,
                            const float* bias) const;
  FusedOutput bind_in_cache(Binder& binder, ValueId result, const RowLayout& layout,
                            FusedOutput output) const;

  const Kernels& kernels_;
  Program program_;
};

/// An operand as it lies now, without its strides.
BoundRows read_operand(Binder& binder, const Instruction::Operand& operand);

}  // namespace samebit::cpu
