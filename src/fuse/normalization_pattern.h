// Finds the normalisations that exporters write as several nodes.
#pragma once

#include <optional>
#include <vector>

#include "cpu/reduce/normalization_kernels.h"
#include "fuse/claimer.h"

namespace samebit::cpu {

struct Normalization {
  ValueId input;
  ValueId result;
  Standardising method;
  float epsilon;
  /// The axes of a row. With `spans_later_axes`, there is one, and all after it count too.
  Ints axes;
  bool spans_later_axes = false;
};

/// Matches d / sqrt(mean(d * d) + epsilon), where d is x - mean(x) or x; for x, also a product with
/// the reciprocal of that root. Starts at the node `first`, and on success sets `nodes`.
std::optional<Normalization> match_spelled_out(const Claimer& claimer, NodeId first,
                                               std::vector<NodeId>& nodes);

}  // namespace samebit::cpu
