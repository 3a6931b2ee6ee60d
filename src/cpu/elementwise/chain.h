// Float32 elementwise nodes of which only the last is read from outside, such as a spelled-out
// GELU. They are a step of their own or the tail of a heavier one, whose kernel applies as much of
// them as fits an Epilogue.
#pragma once

#include <cstddef>
#include <vector>

#include "cpu/elementwise/bound_program.h"
#include "fuse/layout.h"

namespace samebit::cpu {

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
  /// The links that the epilogue stands for.
  std::size_t links = 0;

  Epilogue epilogue(const Frame& frame) const {
    return {scale.in(frame), bias.in(frame), addend.in(frame), clamp.clamps, clamp.low, clamp.high};
  }
};

/// An output with links that come after the epilogue. `links` counts them too.
struct FusedOutput : BoundOutput {
  /// Applies those links to results that are stored, and best still in the cache.
  void complete(const Kernels& kernels, const Frame& frame, const Region& region) const;

  Formula rest;
  std::vector<BoundRows> tensors;
  Index stride = 0;
};

class Chain {
 public:
  /// See follow_links().
  Chain(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link> links = {});

  /// For a kernel that computes `result` in `layout`, and adds `bias` to it if that is not null.
  BoundOutput bind_output(Binder& binder, ValueId result, const RowLayout& layout,
                          const float* bias = nullptr) const;
  /// The same for a kernel that calls FusedOutput::complete on all that it stores.
  FusedOutput bind_fused_output(Binder& binder, ValueId result, const RowLayout& layout) const;

  /// The same for one that applies no epilogue.
  FusedOutput bind_plain_output(Binder& binder, ValueId result, const RowLayout& layout) const;

  /// Emits the kernels for the links from `first` on.
  void bind_links(Binder& binder, std::size_t first) const;

 private:
  /// Returns all but the address.
  BoundOutput bind_epilogue(Binder& binder, ValueId result, const RowLayout& layout,
                            const float* bias) const;
  FusedOutput bind_formula(Binder& binder, ValueId result, const RowLayout& layout,
                           FusedOutput output) const;
  /// The end of the longest run of links from `first` on that have one shape, and of which later
  /// links read only the last.
  std::size_t end_of_pass(Binder& binder, std::size_t first) const;

  const Kernels& kernels_;
  std::vector<Link> links_;
};

/// Strides that show an operand, as it lies now, under the shape of a link's output.
Strides strides_under(Binder& binder, const Link::Operand& operand, const Shape& shape);

/// An operand as it lies now, without its strides.
BoundRows read_operand(Binder& binder, const Link::Operand& operand);

}  // namespace samebit::cpu
