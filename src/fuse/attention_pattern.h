// Finds attention where an exporter has decomposed it: softmax(adjust(queries @ keys)) @ values,
// where the adjustment is any run of elementwise nodes, such as a scale and a mask.
#pragma once

#include <optional>
#include <vector>

#include "fuse/program.h"

namespace samebit {

/// One operation that overwrites the scores.
struct ScoreAdjustment {
  Instruction instruction;
  /// The value that stands for the scores among the instruction's operands.
  ValueId scores = kNoValue;
  /// Unless this is kNoValue, the operation is a Where with this condition. It puts the
  /// instruction's second operand in place of each score whose flag equals `when`.
  ValueId flags = kNoValue;
  bool when = true;
};

/// Keys whose heads an exporter repeats, so that several heads of queries share each:
/// Transpose(Reshape(Expand(...))), and perhaps times a constant.
struct RepeatedKeys {
  /// The Reshape's result, as (batch, head, key, element).
  ValueId value;
  /// The Transpose, and the Mul if there is one.
  std::vector<NodeId> nodes;
  float factor = 1;
};

struct DecomposedAttention {
  /// The first and the last are the two products.
  std::vector<NodeId> nodes;
  std::vector<ScoreAdjustment> adjustments;
  NodeId softmax = kNoNode;
  /// Weights that are NaN become 0, which is how PyTorch clears a fully masked row.
  bool clears_nans = false;
  std::optional<RepeatedKeys> repeated_keys;
};

std::optional<DecomposedAttention> match_attention(const Claimer& claimer, NodeId first);

}  // namespace samebit
