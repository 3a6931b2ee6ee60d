// The causes that `diff` and `check` name, and the faults by which a run can be made to show them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "diff/walk.h"

namespace samebit::diagnose {

/// report/remedies.cc has their names.
enum class Cause : std::uint8_t {
  kInt8Saturation,
  kBiasOverflow,
  kFloorDivision,
  kCastOutOfRange,
  kFlushedSubnormals,
  kReducedPrecision,
  kTieOrder,
  kTransposedLayout,
  kSwappedOutputs,
  kInputMismatch,
  kOtherShape,
  kAmplifiedRounding,
  kOptimizer,
  kCrash,
  kRefusal,
  kUnexplained,
  // Only `check` finds these.
  kAtan2AtZero,
  kFloat16Overflow,
  kBatchCoupling,
  kNan,
  kCustomOperator,
};

/// Computes a node as a runtime with some fault would. Absent where the fault changes nothing.
using FaultyNode = std::function<std::optional<ValueList>(const Site&, const ValueList& operands)>;

/// How a run departs from samebit's.
struct Faults {
  struct AtNode {
    FaultyNode compute;
    /// Null for every node.
    const Site* site = nullptr;
  };
  /// For a fault that cannot be computed: a tensor changes as it was seen to, from `before` to
  /// `after`. Without `before`, it becomes `after` whatever it was.
  struct Patch {
    std::string tensor;
    Value before;
    Value after;
  };

  /// These replace the inputs of their names.
  Values inputs;
  std::vector<AtNode> nodes;
  std::vector<Patch> patches;

  bool empty() const { return inputs.empty() && nodes.empty() && patches.empty(); }
  void add(const Faults& more) {
    inputs.insert(more.inputs.begin(), more.inputs.end());
    nodes.insert(nodes.end(), more.nodes.begin(), more.nodes.end());
    patches.insert(patches.end(), more.patches.begin(), more.patches.end());
  }
};

}  // namespace samebit::diagnose
