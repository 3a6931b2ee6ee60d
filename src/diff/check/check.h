// `samebit check`: finds, with no second runtime, what in a model will misbehave on others.
#pragma once

#include <vector>

#include "diff/check/editor.h"
#include "diff/finding.h"
#include "diff/sides/recording.h"

namespace samebit::diagnose {

/// Without samples, it finds what the graph and its constants show.
Diagnosis check(const Model& model, const std::vector<Inputs>& samples,
                const SessionOptions& options);

/// Where the int8 weights of a quantized product come from: an input of a node, with a zero point.
struct WeightInput {
  const Node* node;
  std::size_t weights;
  std::size_t zero_point;
  /// The axis that the product sums along.
  std::size_t depth_axis;
};

/// Absent unless the site is such a product. For a QDQ model, `node` is its DequantizeLinear.
std::optional<WeightInput> find_weight_input(const Site& site);

/// Whether a product's activations come as int8. Runtimes have other kernels for that, which do not
/// saturate and take no uint8 weights. Only in a QDQ group do they move activations to uint8.
bool multiplies_signed_bytes(const Site& site, const ElementTypes& types);

}  // namespace samebit::diagnose
