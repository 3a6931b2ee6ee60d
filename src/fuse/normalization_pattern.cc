#include "fuse/normalization_pattern.h"

#include <algorithm>

#include "base/fork.h"
#include "base/memory.h"
#include "fuse/pattern.h"
#include "ops/core/axes.h"
#include "ops/reduce/reduce.h"

namespace samebit {
namespace {

using namespace patterns;

/// The axes of a ReduceMean that keeps its dimensions, if they are constant; else none.
Ints mean_axes(const Claimer& claimer, NodeId id) {
  const auto* reduce = claimer.float_operator<ops::Reduce>(id);
  if (reduce == nullptr || reduce->reduction() != ops::Reduction::kMean ||
      !reduce->keeps_dimensions()) {
    return {};
  }
  const Tensor* axes = claimer.index().constant(claimer.node(id).input(1));
  return axes == nullptr ? Ints() : ops::to_integers(aligned(*axes));
}

Pattern mean(const Pattern& x) {
  return op([](const Claimer& claimer, NodeId id) { return !mean_axes(claimer, id).empty(); }, {x});
}

struct NormalizationPattern {
  Pattern x = any_value();
  Pattern epsilon = scalar();
  Pattern centred = x - mean(x);
  Pattern layer = centred / sqrt(mean(centred * centred) + epsilon);
  Pattern root = sqrt(mean(x * x) + epsilon);
  Pattern reciprocal = op("Reciprocal", {root}) | (scalar(1) / root);
  Pattern whole = layer | (x / root) | (x * reciprocal);
};

/// Whether a constant input of the node could add axes to a tensor that has `rank` of them.
bool may_add_axes(const Claimer& claimer, NodeId id, std::size_t rank) {
  return std::ranges::any_of(claimer.node(id).inputs, [&](ValueId input) {
    const Tensor* constant = claimer.index().outline(input);
    return constant != nullptr && constant->rank() > rank;
  });
}

}  // namespace

std::optional<DecomposedNormalization> match_normalization(const Claimer& claimer, NodeId first) {
  const NormalizationPattern& pattern = made_once([] { return NormalizationPattern(); });
  const std::optional<Match> found = match(claimer, first, pattern.whole);
  if (!found) {
    return std::nullopt;
  }
  // Once a mean along some axis has been taken, the input is known to have an axis.
  Ints axes;
  for (const NodeId id : found->nodes) {
    const Ints own = mean_axes(claimer, id);
    if (own.empty() ? may_add_axes(claimer, id, axes.empty() ? 0 : 1)
                    : !axes.empty() && own != axes) {
      return std::nullopt;
    }
    axes = own.empty() ? axes : own;
  }
  const bool is_centred = found->value(pattern.layer) != kNoValue;
  return DecomposedNormalization{
      .nodes = found->nodes,
      .input = found->value(pattern.x),
      .output = found->output,
      .centring = is_centred ? ops::Centring::kMean : ops::Centring::kNone,
      .uses_reciprocal = found->value(pattern.reciprocal) != kNoValue,
      .epsilon = claimer.scalar(found->value(pattern.epsilon)).value(),
      .axes = axes};
}

}  // namespace samebit
