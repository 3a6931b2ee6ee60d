#include "fuse/normalization_pattern.h"

#include <algorithm>

#include "base/memory.h"
#include "cpu/elementwise/chain.h"
#include "ops/core/axes.h"
#include "ops/reduce/reduce.h"

namespace samebit::cpu {
namespace {

ValueId output_of(const Claimer& claimer, NodeId id) {
  return claimer.node(id).outputs[0];
}

NodeId after(const Claimer& claimer, NodeId id) {
  return id == kNoNode ? kNoNode : claimer.index().sole_reader(output_of(claimer, id));
}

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

/// Whether no constant input of the node can raise the rank of a tensor that has at least `rank`.
bool has_flat_constants(const Claimer& claimer, NodeId id, std::size_t rank = 1) {
  return std::ranges::all_of(claimer.node(id).inputs, [&](ValueId input) {
    const Tensor* constant = claimer.index().constant(input);
    return constant == nullptr || constant->rank() <= rank;
  });
}

/// The node's link, if it is just one of this operation.
std::optional<Link> link_of(const Claimer& claimer, NodeId id, Elementwise operation) {
  const std::vector<Link> links = links_of(claimer, id);
  return links.size() == 1 && links[0].operation == operation ? std::optional(links[0])
                                                              : std::nullopt;
}

bool is_reciprocal(const Claimer& claimer, NodeId id) {
  const std::optional<Link> quotient = link_of(claimer, id, Elementwise::kDiv);
  return quotient && has_flat_constants(claimer, id) &&
         (quotient->first.value == kNoValue ? quotient->first.number
                                            : claimer.scalar(quotient->first.value)) == 1.0F;
}

/// The input is known to have at least `rank` axes.
std::optional<Normalization> match_uncentred(const Claimer& claimer, NodeId square,
                                             std::size_t rank, std::vector<NodeId>& nodes) {
  const std::optional<Link> product = link_of(claimer, square, Elementwise::kMul);
  if (!product || product->first.value != product->second.value ||
      !has_flat_constants(claimer, square, rank)) {
    return std::nullopt;
  }
  const ValueId x = product->first.value;
  const NodeId variance = after(claimer, square);
  const Ints axes = mean_axes(claimer, variance);
  const NodeId shift = axes.empty() ? kNoNode : after(claimer, variance);
  const std::optional<Link> sum = link_of(claimer, shift, Elementwise::kAdd);
  if (!sum || !has_flat_constants(claimer, shift)) {
    return std::nullopt;
  }
  const std::optional<float> epsilon = claimer.scalar(
      sum->first.value == output_of(claimer, variance) ? sum->second.value : sum->first.value);
  const NodeId root = after(claimer, shift);
  if (!epsilon || !link_of(claimer, root, Elementwise::kSqrt)) {
    return std::nullopt;
  }
  const NodeId divide = after(claimer, root);
  if (const std::optional<Link> quotient = link_of(claimer, divide, Elementwise::kDiv);
      quotient && quotient->first.value == x) {
    nodes = {square, variance, shift, root, divide};
    return Normalization{x, quotient->output, Standardising::kUncentred, *epsilon, axes};
  }
  const NodeId multiply = is_reciprocal(claimer, divide) ? after(claimer, divide) : kNoNode;
  if (const std::optional<Link> scaled = link_of(claimer, multiply, Elementwise::kMul);
      scaled && (scaled->first.value == x || scaled->second.value == x)) {
    nodes = {square, variance, shift, root, divide, multiply};
    return Normalization{x, scaled->output, Standardising::kUncentredByReciprocal, *epsilon, axes};
  }
  return std::nullopt;
}

std::optional<Normalization> match_centred(const Claimer& claimer, NodeId mean,
                                           std::vector<NodeId>& nodes) {
  const Ints axes = mean_axes(claimer, mean);
  const NodeId centre = axes.empty() ? kNoNode : after(claimer, mean);
  const std::optional<Link> difference = link_of(claimer, centre, Elementwise::kSub);
  if (!difference || difference->first.value != claimer.node(mean).inputs[0]) {
    return std::nullopt;
  }
  const std::vector<NodeId>& readers = claimer.index().readers(difference->output);
  std::vector<NodeId> rest;
  const std::optional<Normalization> uncentred = match_uncentred(claimer, readers.front(), 1, rest);
  if (!uncentred || uncentred->method != Standardising::kUncentred ||
      uncentred->input != difference->output || uncentred->axes != axes ||
      !std::ranges::all_of(readers, [&](NodeId reader) {
        return reader == rest.front() || reader == rest.back();
      })) {
    return std::nullopt;
  }
  nodes = {mean, centre};
  nodes.insert(nodes.end(), rest.begin(), rest.end());
  return Normalization{difference->first.value, uncentred->result, Standardising::kCentred,
                       uncentred->epsilon, axes};
}

}  // namespace

std::optional<Normalization> match_spelled_out(const Claimer& claimer, NodeId first,
                                               std::vector<NodeId>& nodes) {
  return claimer.is(first, "ReduceMean") ? match_centred(claimer, first, nodes)
                                         : match_uncentred(claimer, first, 0, nodes);
}

}  // namespace samebit::cpu
