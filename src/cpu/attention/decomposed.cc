// Attention as exporters spell it: MatMul, any run of elementwise nodes, Softmax and MatMul.

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "cpu/attention/attend.h"
#include "cpu/attention/attention.h"
#include "cpu/elementwise/chain.h"
#include "ops/core/broadcast.h"
#include "ops/reduce/softmax.h"
#include "plan/definition_step.h"

namespace samebit::cpu {
namespace {

/// A link or, if it has flags, a Where that takes its second operand for the flags that are `when`.
struct ScoreLink {
  Link link;
  /// The scores that it adjusts.
  ValueId scores = kNoValue;
  ValueId flags = kNoValue;
  bool when = true;
};

struct Pattern {
  std::vector<NodeId> nodes;
  std::vector<ScoreLink> links;
  NodeId softmax = kNoNode;
  Zeroing zeroing = Zeroing::kNone;
};

/// Follows the scores from the first product to the second.
class Matcher {
 public:
  Matcher(const Claimer& claimer, NodeId product) : claimer_(claimer) { take(product); }

  std::optional<Pattern> match() && {
    while (take_identity() || take_where() || take_links()) {
    }
    pattern_.softmax = next();
    if (!claimer_.is(next(), "Softmax")) {
      return std::nullopt;
    }
    take(next());
    while (take_identity() || take_nan_guard()) {
    }
    if (!is_product(claimer_, next()) || claimer_.node(next()).inputs[1] == value_) {
      return std::nullopt;
    }
    take(next());
    return std::move(pattern_);
  }

  /// A product with a matrix of weights is better off with its own step, which packs them once.
  static bool is_product(const Claimer& claimer, NodeId id) {
    if (!claimer.is(id, "MatMul")) {
      return false;
    }
    const Tensor* weights = claimer.index().outline(claimer.node(id).inputs[1]);
    return weights == nullptr || weights->rank() > 2;
  }

 private:
  NodeId next() const { return claimer_.index().sole_reader(value_); }

  void take(NodeId id) {
    pattern_.nodes.push_back(id);
    value_ = claimer_.node(id).outputs[0];
  }

  bool take_identity() {
    const NodeId id = next();
    const bool is_identity =
        (claimer_.is(id, "Cast") || claimer_.is(id, "Identity") || claimer_.is(id, "Dropout")) &&
        claimer_.node(id).inputs[0] == value_ && claimer_.node(id).output(1) == kNoValue;
    if (is_identity) {
      take(id);
    }
    return is_identity;
  }

  bool take_where() {
    if (!claimer_.is(next(), "Where")) {
      return false;
    }
    const Node& where = claimer_.node(next());
    const bool when = where.inputs[2] == value_;
    const Link link{{}, {value_}, {where.inputs[when ? 1 : 2]}, where.outputs[0]};
    pattern_.links.push_back({link, value_, where.inputs[0], when});
    take(next());
    return true;
  }

  bool take_links() {
    const std::vector<Link> links = links_of(claimer_, next());
    // There is one buffer of scores, which each link overwrites.
    for (const Link& link : links) {
      for (const Link::Operand* operand : {&link.first, &link.second}) {
        const bool is_overwritten =
            operand->links_back > 1 || (&link != links.data() && operand->value == value_);
        if (is_overwritten || operand->is_by_channel) {
          return false;
        }
      }
    }
    ValueId scores = value_;
    for (const Link& link : links) {
      pattern_.links.push_back({link, std::exchange(scores, link.output)});
    }
    if (!links.empty()) {
      take(next());
    }
    return !links.empty();
  }

  /// Where(IsNaN(weights), 0, weights), with which PyTorch clears a fully masked row.
  bool take_nan_guard() {
    const std::vector<NodeId>& readers = claimer_.index().readers(value_);
    if (readers.size() != 2 || !claimer_.is_free(readers[0]) || !claimer_.is(readers[1], "Where")) {
      return false;
    }
    const Node& test = claimer_.node(readers[0]);
    const Node& where = claimer_.node(readers[1]);
    const std::optional<float> replacement = claimer_.scalar(where.inputs[1]);
    if (test.op_type != "IsNaN" || claimer_.index().sole_reader(test.outputs[0]) != readers[1] ||
        !replacement || std::bit_cast<std::uint32_t>(*replacement) != 0) {
      return false;
    }
    pattern_.zeroing = Zeroing::kAllNan;
    take(readers[0]);
    take(readers[1]);
    return true;
  }

  const Claimer& claimer_;
  Pattern pattern_;
  ValueId value_ = kNoValue;
};

/// The claims that the pattern's nodes would make without it, in order. One that has no step is a
/// node that runs its definition.
std::vector<Claim> claim_parts(const Claimer& claimer, const std::vector<NodeId>& nodes) {
  Claimer confined = claimer;
  for (const NodeId reader : claimer.index().readers(claimer.node(nodes.back()).outputs[0])) {
    if (reader != kNoNode) {
      confined.take({{reader}});
    }
  }
  std::vector<Claim> parts;
  for (const NodeId id : nodes) {
    if (confined.is_free(id)) {
      std::optional<Claim> part;
      for (const auto family : {claim_matmul, claim_softmax, claim_chain}) {
        part = part ? std::move(part) : family(confined, id);
      }
      parts.push_back(part ? std::move(*part) : Claim{{id}});
      confined.take(parts.back());
    }
  }
  return parts;
}

/// A value as it broadcasts to `shape`.
Matrices read_matrices(Binder& binder, ValueId value, const Shape& shape) {
  return {binder.read(value),
          ops::broadcast_strides(binder.shape(value), binder.strides(value), shape)};
}

/// The same, from a copy unless its columns lie side by side, or are one and `may_repeat`.
Matrices read_rows(Binder& binder, ValueId value, const Shape& shape, bool may_repeat) {
  const Index step =
      ops::broadcast_strides(binder.shape(value), binder.strides(value), shape).back();
  if (step == 1 || (step == 0 && may_repeat)) {
    return read_matrices(binder, value, shape);
  }
  return {binder.read_row_major(value), ops::broadcast_strides(binder.shape(value), shape)};
}

class SpelledAttentionStep final : public Step {
 public:
  SpelledAttentionStep(const Claimer& claimer, Pattern pattern)
      : kernels_(claimer.kernels()),
        graph_(claimer.index().graph()),
        pattern_(std::move(pattern)),
        scoring_(claimer.node(pattern_.nodes.front())),
        weighing_(claimer.node(pattern_.nodes.back())),
        is_transposed_(claimer.is(claimer.index().sole_reader(weighing_.outputs[0]), "Transpose")),
        parts_(claim_parts(claimer, pattern_.nodes)) {
    // The first product applies a constant scale as it stores the scores.
    if (std::vector<ScoreLink>& links = pattern_.links;
        !links.empty() && links[0].flags == kNoValue &&
        links[0].link.operation == Elementwise::kMul) {
      const Link& link = links[0].link;
      const ValueId other = (link.first.value == links[0].scores ? link.second : link.first).value;
      if (const std::optional<float> scale = claimer.scalar(other)) {
        scale_ = *scale;
        links.erase(links.begin());
      }
    }
  }

  void bind(Binder& binder) const override {
    if (!is_attention(binder)) {
      bind_parts(binder);
      return;
    }
    const BoundAttention attention(kernels_, binder, describe(binder));
    const KeyRange all{0, binder.shape(weighing_.inputs[0]).back()};
    binder.emit("attention", attention.flops(),
                [=](const Frame& frame) { attention.run(frame, [&](Index) { return all; }); });
  }

 private:
  /// Whether the factors are matrices, and the softmax runs along the keys.
  bool is_attention(Binder& binder) const {
    const Shape& scores = binder.shape(graph_.nodes[pattern_.softmax].inputs[0]);
    const auto is_matrix = [&](ValueId value) {
      return binder.shape(value).rank() >= 2 && binder.shape(value).element_count() > 0;
    };
    return std::ranges::all_of(scoring_.inputs, is_matrix) &&
           std::ranges::all_of(weighing_.inputs, is_matrix) &&
           graph_.operator_as<ops::Softmax>(pattern_.softmax)->row_axes(scores.rank()).first + 1 ==
               scores.rank();
  }

  void bind_parts(Binder& binder) const {
    for (const Claim& part : parts_) {
      const Shape& shape = binder.shape(graph_.nodes[part.nodes.back()].outputs[0]);
      if (shape.element_count() == 0) {
        continue;
      }
      if (part.step) {
        part.step->bind(binder);
      } else {
        bind_definition(graph_, part.nodes.back(), {&shape, 1}, binder);
      }
    }
  }

  /// Any node may add batch axes, or widen one query or key to many. The factors then repeat.
  Attention describe(Binder& binder) const {
    const Shape& result = binder.shape(weighing_.outputs[0]);
    const std::size_t rank = result.rank();
    const auto stack = [&](Index rows, Index columns) {
      Shape shape = result.slice(0, rank - 2);
      shape.append({rows, columns});
      return shape;
    };
    const Index queries = result[rank - 2];
    const Index keys = binder.shape(weighing_.inputs[0]).back();
    const Index size = binder.shape(scoring_.inputs[0]).back();
    Attention attention{
        .rows = result.slice(0, rank - 1),
        .key_count = keys,
        .key_size = size,
        .value_size = result.back(),
        .queries = read_rows(binder, scoring_.inputs[0], stack(queries, size), size == 1),
        .keys = read_matrices(binder, scoring_.inputs[1], stack(size, keys)),
        .values = read_matrices(binder, weighing_.inputs[1], stack(keys, result.back())),
        .scale = scale_,
        .zeroing = pattern_.zeroing};
    for (const ScoreLink& link : pattern_.links) {
      attention.adjustments.push_back(adjustment(binder, link, stack(queries, keys)));
    }
    // A Transpose here puts each token's heads side by side, for a Reshape to merge.
    Shape order = Shape::filled(rank, 0);
    std::iota(order.begin(), order.end(), 0);
    if (is_transposed_ && rank > 2) {
      std::swap(order[rank - 3], order[rank - 2]);
    }
    const Strides strides = strides_in_order(result, order);
    attention.result = {binder.write(weighing_.outputs[0], strides), strides};
    return attention;
  }

  static Adjustment adjustment(Binder& binder, const ScoreLink& link, const Shape& scores) {
    const auto operand = [&](const Link::Operand& source) -> std::optional<Matrices> {
      if (source.value == link.scores) {
        return std::nullopt;
      }
      return source.value == kNoValue ? Matrices{.number = source.number}
                                      : read_rows(binder, source.value, scores, true);
    };
    return {link.link.operation, operand(link.link.first), operand(link.link.second),
            link.flags == kNoValue ? std::nullopt : operand({link.flags}), link.when};
  }

  const Kernels& kernels_;
  const LoweredGraph& graph_;
  Pattern pattern_;
  const Node& scoring_;
  const Node& weighing_;
  /// The result's only reader is a Transpose.
  bool is_transposed_;
  /// For shapes that make the nodes something other than attention.
  std::vector<Claim> parts_;
  float scale_ = 1;
};

}  // namespace

std::optional<Claim> claim_spelled_attention(Claimer& claimer, NodeId id) {
  std::optional<Pattern> pattern =
      Matcher::is_product(claimer, id) ? Matcher(claimer, id).match() : std::nullopt;
  if (!pattern) {
    return std::nullopt;
  }
  Claim claim{pattern->nodes};
  claim.step = std::make_unique<SpelledAttentionStep>(claimer, std::move(*pattern));
  return claim;
}

}  // namespace samebit::cpu
