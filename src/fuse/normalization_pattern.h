// Finds layer normalisation and RMS normalisation where an exporter has decomposed them.
#pragma once

#include <optional>
#include <vector>

#include "fuse/claimer.h"
#include "ops/normalization/standardise.h"

namespace samebit {

/// d / sqrt(mean(d * d) + epsilon), where d is x - mean(x), or x itself.
struct DecomposedNormalization {
  std::vector<NodeId> nodes;
  ValueId input;
  ValueId output;
  ops::Centring centring;
  /// The model multiplies by the root's reciprocal instead of dividing, which rounds differently.
  bool uses_reciprocal;
  float epsilon;
  /// The axes of the means.
  Ints axes;
};

std::optional<DecomposedNormalization> match_normalization(const Claimer& claimer, NodeId first);

}  // namespace samebit
