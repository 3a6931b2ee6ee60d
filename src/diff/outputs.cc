#include "diff/outputs.h"

#include <algorithm>
#include <cmath>

#include "base/memory.h"
#include "base/type_set.h"
#include "formats/elements.h"
#include "lower/lower.h"

namespace samebit::diagnose {
namespace {

/// Runtimes give such functions as Sigmoid to a few ULP of 1, however small the result.
constexpr double kLeastAbsoluteTolerance = 1e-6;

/// For 16-bit floats this is 8 ULP. Integers must be equal.
double usual_relative_tolerance(ElementType type) {
  if (kHalfTypes.contains(type)) {
    return type == ElementType::kFloat16 ? 0x1p-7 : 0x1p-4;
  }
  return formats::is_float(type) ? 1e-3 : 0;
}

/// An element near 0 is the sum of terms as large as any other's, so it gets their tolerance.
Tolerance tolerance_for(const Tensor& ours, const StatedTolerance& stated) {
  const double relative = stated.relative.value_or(usual_relative_tolerance(ours.type()));
  const double usual = std::max(relative * typical_size(ours), kLeastAbsoluteTolerance);
  return {stated.absolute.value_or(formats::is_float(ours.type()) ? usual : 0), relative};
}

double allowance(const Tolerance& tolerance, double number) {
  return tolerance.absolute + tolerance.relative * std::abs(number);
}

std::int64_t count_beyond(const Tensor& ours, const Tensor& theirs, const Tolerance& tolerance) {
  std::int64_t count = 0;
  for (std::int64_t index = 0; index < ours.size(); ++index) {
    const double a = formats::number_at(ours, index);
    const double b = formats::number_at(theirs, index);
    const bool is_close = a == b || (std::isnan(a) && std::isnan(b)) ||
                          (std::isfinite(a - b) && std::abs(a - b) <= allowance(tolerance, a));
    count += is_close ? 0 : 1;
  }
  return count;
}

/// Whether a dense layer, a softmax or a classifier makes the value, but for scaling and a bias.
bool comes_from_a_classifier(const Graph& graph, ValueId id, int most_steps = 8) {
  if (id == kNoValue || graph.values[id].producer == kNoNode || most_steps == 0) {
    return false;
  }
  const Site site = {&graph, &graph.nodes[graph.values[id].producer]};
  if (site.is_any({"DequantizeLinear", "QuantizeLinear", "Identity", "Cast", "Reshape", "Flatten",
                   "Squeeze", "Add", "Mul", "com.microsoft.QLinearAdd"})) {
    return std::ranges::any_of(site.node->inputs, [&](ValueId input) {
      return comes_from_a_classifier(graph, input, most_steps - 1);
    });
  }
  return std::ranges::any_of(
      std::initializer_list<const char*>{"MatMul", "Gemm", "Softmax", "GlobalAveragePool", "ArgMax",
                                         "Classifier"},
      [&](const char* word) { return site.node->op_type.find(word) != std::string::npos; });
}

void compare_tops(const Tensor& ours, const Tensor& theirs, OutputEffect& effect) {
  // A convolutional classifier leaves axes of length 1 after its classes.
  std::size_t rank = ours.rank();
  while (rank > 2 && ours.shape()[rank - 1] == 1) {
    --rank;
  }
  const std::int64_t width = ours.shape()[rank - 1];
  const auto top_of = [width](const Tensor& tensor, std::int64_t start) {
    std::int64_t top = start;
    for (std::int64_t index = start; index < start + width; ++index) {
      top = formats::number_at(tensor, index) > formats::number_at(tensor, top) ? index : top;
    }
    return top;
  };
  // A wide tolerance must not hide another class, so a near tie is one by the usual tolerance.
  const Tolerance usual = tolerance_for(ours, {});
  for (std::int64_t start = 0; start < ours.size(); start += width) {
    const std::int64_t own = top_of(ours, start);
    const std::int64_t other = top_of(theirs, start);
    const double best = formats::number_at(ours, own);
    effect.changed_tops += own != other && rank == ours.rank() ? 1 : 0;
    if ((effect.has_classes || rank <= 2) &&
        best - formats::number_at(ours, other) > 2 * allowance(usual, best)) {
      effect.changes.push_back(
          {start / width, std::to_string(own - start), std::to_string(other - start)});
    }
  }
}

void compare_labels(const Tensor& ours, const Tensor& theirs, OutputEffect& effect) {
  for (std::int64_t index = 0; index < ours.size(); ++index) {
    if (!same_element(ours, theirs, index)) {
      effect.changes.push_back(
          {index, formats::quoted_text_at(ours, index), formats::quoted_text_at(theirs, index)});
    }
  }
}

OutputEffect judge_output(const Graph& graph, ValueId id, const Tensor& own, const Tensor& other,
                          const StatedTolerance& stated) {
  const Tensor ours = formats::split_complex(aligned(own));
  const Tensor theirs = formats::split_complex(aligned(other));
  OutputEffect effect = {.name = graph.values[id].name,
                         .gap = measure_gap(own, other),
                         .tolerance = tolerance_for(ours, stated),
                         .has_classes = comes_from_a_classifier(graph, id)};
  if (effect.gap.is_zero()) {
    return effect;
  }
  std::vector<NodeId> sources;
  for (NodeId node = 0; const bool is_needed : needed_nodes(graph, {&id, 1})) {
    if (is_needed) {
      sources.push_back(node);
    }
    ++node;
  }
  effect.is_random = draws_random_numbers(graph, sources);
  if (!effect.gap.mismatch.empty()) {
    effect.beyond = std::max<std::int64_t>(effect.gap.count, 1);
    return effect;
  }
  const bool is_float = formats::is_float(ours.type());
  const bool is_exact = ours.type() == ElementType::kString ||
                        (!is_float && effect.tolerance.absolute + effect.tolerance.relative == 0);
  effect.beyond = is_exact ? effect.gap.differing : count_beyond(ours, theirs, effect.tolerance);
  if (ours.rank() > 0 && (is_float || (effect.has_classes && kByteTypes.contains(ours.type())))) {
    compare_tops(ours, theirs, effect);
  } else if (effect.has_classes &&
             (ours.type() == ElementType::kInt64 || ours.type() == ElementType::kString)) {
    compare_labels(ours, theirs, effect);
  }
  return effect;
}

}  // namespace

std::vector<ValueId> judged_outputs(const Graph& graph) {
  std::vector<ValueId> ids;
  for (const ValueId output : graph.outputs) {
    const Node* zipper = producer_of(graph, output, "ZipMap");
    ids.push_back(zipper == nullptr ? output : zipper->input(0));
  }
  return ids;
}

std::vector<OutputEffect> judge_outputs(const Graph& graph, const Values& ours,
                                        const Values& theirs, const StatedTolerance& stated) {
  std::vector<OutputEffect> effects;
  for (const ValueId id : judged_outputs(graph)) {
    const auto own = ours.find(graph.values[id].name);
    const auto other = theirs.find(graph.values[id].name);
    if (own != ours.end() && other != theirs.end() && own->second.is_tensor() &&
        other->second.is_tensor()) {
      effects.push_back(
          judge_output(graph, id, own->second.tensor(), other->second.tensor(), stated));
    }
  }
  return effects;
}

bool all_agree(const std::vector<OutputEffect>& outputs) {
  return std::ranges::all_of(outputs, &OutputEffect::agrees);
}

bool draws_random_numbers(const Graph& graph, std::span<const NodeId> nodes) {
  bool found = false;
  const auto look_at = [&](const Site& site) {
    found = found || site.node->op_type.starts_with("Random") ||
            site.is_any({"Multinomial", "Bernoulli"});
  };
  for (const NodeId id : nodes) {
    look_at({&graph, &graph.nodes[id]});
    for (const auto& [name, body] : graph.nodes[id].attributes.subgraphs()) {
      for_each_site(*body, look_at);
    }
  }
  return found;
}

}  // namespace samebit::diagnose
