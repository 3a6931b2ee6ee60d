// Layer normalisation, as the operator or as the seven nodes that exporters write before opset 17.
// The two are defined to have the same bits, so one kernel serves both.

#include "ops/normalization.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "cpu/chain.h"
#include "ops/axes.h"
#include "ops/reduce.h"

namespace samebit::cpu {
namespace {

struct Normalization {
  ValueId input;
  ValueId result;
  float epsilon;
  /// The axes of a row. With `spans_later_axes`, there is one, and all after it count too.
  Ints axes;
  bool spans_later_axes;
};

class NormalizationStep final : public Step {
 public:
  NormalizationStep(const Kernels& kernels, Normalization normalization, Chain tail)
      : kernels_(kernels), normalization_(std::move(normalization)), tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(normalization_.input);
    const RowLayout layout =
        normalization_.spans_later_axes
            ? rows_along(shape, ops::resolve_axis(normalization_.axes[0], shape.rank()),
                         shape.rank())
            : rows_along(shape, ops::mark_axes(normalization_.axes, shape.rank()));
    const Address input = binder.read(normalization_.input, layout.strides);
    const BoundOutput output = tail_.bind_output(binder, normalization_.result, layout);
    binder.emit("layer normalization", 0,
                [=, this, rows = layout.rows, length = layout.columns](const Frame& frame) {
                  const Epilogue epilogue = output.epilogue(frame);
                  frame.threads.for_ranges(rows, 30 + 0.25 * static_cast<double>(length),
                                           [&](Index begin, Index end, int) {
                                             for (Index row = begin; row < end; ++row) {
                                               kernels_.normalize(
                                                   frame.at<float>(input) + row * length, length,
                                                   normalization_.epsilon, epilogue, row,
                                                   frame.at<float>(output.address) + row * length);
                                             }
                                           });
                });
    tail_.bind_links(binder, output.links);
  }

 private:
  const Kernels& kernels_;
  Normalization normalization_;
  Chain tail_;
};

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

/// The node's link, if it is just one of this operation.
std::optional<Link> link_of(const Claimer& claimer, NodeId id, Elementwise operation) {
  const std::vector<Link> links = links_of(claimer, id);
  return links.size() == 1 && links[0].operation == operation ? std::optional(links[0])
                                                              : std::nullopt;
}

/// Whether no constant input of the node can raise the rank of a tensor that has an axis.
bool has_flat_constants(const Claimer& claimer, NodeId id) {
  return std::ranges::all_of(claimer.node(id).inputs, [&](ValueId input) {
    const Tensor* constant = claimer.index().constant(input);
    return constant == nullptr || constant->rank() <= 1;
  });
}

/// Matches d = x - mean(x), d / sqrt(mean(d * d) + epsilon), and puts its nodes in `nodes`.
std::optional<Normalization> match_spelled_out(const Claimer& claimer, NodeId mean,
                                               std::vector<NodeId>& nodes) {
  const GraphIndex& index = claimer.index();
  const auto output_of = [&](NodeId id) { return claimer.node(id).outputs[0]; };
  const auto after = [&](NodeId id) {
    return id == kNoNode ? kNoNode : index.sole_reader(output_of(id));
  };
  const Ints axes = mean_axes(claimer, mean);
  const NodeId centre = axes.empty() ? kNoNode : after(mean);
  const std::optional<Link> difference = link_of(claimer, centre, Elementwise::kSub);
  if (!difference || difference->first.value != claimer.node(mean).inputs[0]) {
    return std::nullopt;
  }
  const std::vector<NodeId>& readers = index.readers(difference->output);
  const NodeId square = readers.front();
  const std::optional<Link> product = link_of(claimer, square, Elementwise::kMul);
  if (!product || product->first.value != product->second.value ||
      !has_flat_constants(claimer, square)) {
    return std::nullopt;
  }
  const NodeId variance = after(square);
  const NodeId shift = mean_axes(claimer, variance) == axes ? after(variance) : kNoNode;
  const std::optional<Link> sum = link_of(claimer, shift, Elementwise::kAdd);
  if (!sum || !has_flat_constants(claimer, shift)) {
    return std::nullopt;
  }
  const std::optional<float> epsilon = claimer.scalar(
      sum->first.value == output_of(variance) ? sum->second.value : sum->first.value);
  const NodeId root = after(shift);
  const NodeId divide = link_of(claimer, root, Elementwise::kSqrt) ? after(root) : kNoNode;
  const std::optional<Link> quotient = link_of(claimer, divide, Elementwise::kDiv);
  if (!epsilon || !quotient || quotient->first.value != difference->output ||
      !std::ranges::all_of(readers,
                           [&](NodeId reader) { return reader == square || reader == divide; })) {
    return std::nullopt;
  }
  nodes = {mean, centre, square, variance, shift, root, divide};
  return Normalization{difference->first.value, quotient->output, *epsilon, axes, false};
}

}  // namespace

std::optional<Claim> claim_normalization(Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  Claim claim{{id}};
  std::vector<Link> links;
  std::optional<Normalization> normalization = match_spelled_out(claimer, id, claim.nodes);
  const auto* op = claimer.float_operator<ops::LayerNormalization>(id);
  if (op != nullptr && node.output(1) == kNoValue && node.output(2) == kNoValue) {
    const ValueId result = node.outputs[0];
    normalization = {node.inputs[0], result, op->epsilon(), {op->axis()}, true};
    links.push_back({Elementwise::kMul, {result}, {node.inputs[1]}, result});
    if (node.input(2) != kNoValue) {
      links.push_back({Elementwise::kAdd, {result}, {node.inputs[2]}, result});
    }
  }
  if (!normalization) {
    return std::nullopt;
  }
  claim.step = std::make_unique<NormalizationStep>(claimer.kernels(), std::move(*normalization),
                                                   Chain(claimer, claim.nodes, std::move(links)));
  return claim;
}

}  // namespace samebit::cpu
