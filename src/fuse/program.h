// Float32 elementwise nodes, taken apart into the few operations that there are kernels for.
#pragma once

#include <memory>
#include <vector>

#include "fuse/claimer.h"

namespace samebit::cpu {

/// One elementwise operation. A node is one or more of them, which all have the node's output.
struct Link {
  /// A value or, if that is kNoValue, numbers of the link's own.
  struct Operand {
    ValueId value = kNoValue;
    float number = 0;
    /// The operand is a vector that lies along axis 1: the value, or else `numbers`.
    bool is_by_channel = false;
    std::shared_ptr<const std::vector<float>> numbers;
    /// If not 0, the operand is the result of the link so many places earlier. follow_links() takes
    /// a value to mean its latest form, and fills this in.
    int links_back = 0;

    bool is_number() const { return value == kNoValue && !is_by_channel; }
  };

  Elementwise operation;
  Operand first;
  Operand second;
  ValueId output;
};

/// The links of a free node; none if it is no float32 elementwise node that there is a kernel for.
std::vector<Link> links_of(const Claimer& claimer, NodeId id);

/// No more results than this wait for their readers at once.
inline constexpr int kMostOpenResults = 6;

using HasKernel = bool (*)(Elementwise);

/// Starts with `links`, which belong to the last of `nodes`. Then follows that node's output for as
/// long as it can, and adds to both. It takes no further node once there are `most` links.
std::vector<Link> follow_links(const Claimer& claimer, std::vector<NodeId>& nodes,
                               std::vector<Link> links, std::size_t most, HasKernel has_kernel);

}  // namespace samebit::cpu
