// A run of float32 elementwise nodes, each the only reader of the one before. It is a step of its
// own, or the tail of a heavier step, whose kernel applies as much of it as fits an Epilogue.
#pragma once

#include <cstddef>
#include <vector>

#include "cpu/claimer.h"
#include "cpu/layout.h"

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

/// One elementwise operation. A node is one or two of them, which then have the same output.
struct Link {
  /// A value or, if that is kNoValue, the number.
  struct Operand {
    ValueId value = kNoValue;
    float number = 0;
  };

  Elementwise operation;
  Operand first;
  Operand second;
  ValueId output;
};

/// The links of a free node; none if it is no float32 elementwise node that there is a kernel for.
std::vector<Link> links_of(const Claimer& claimer, NodeId id);

class Chain {
 public:
  /// Starts with `links`, which belong to the last of `nodes`. Then follows that node's output for
  /// as long as it can, and adds to `nodes`.
  Chain(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link> links = {});

  /// For a kernel that computes `result` in `layout`, and adds `bias` to it if that is not null.
  BoundOutput bind_output(Binder& binder, ValueId result, const RowLayout& layout,
                          const float* bias = nullptr) const;

  /// Emits the kernels for the links from `first` on.
  void bind_links(Binder& binder, std::size_t first) const;

 private:
  const Kernels& kernels_;
  std::vector<Link> links_;
};

}  // namespace samebit::cpu
