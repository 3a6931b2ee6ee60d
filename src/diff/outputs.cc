#include "diff/outputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/format.h"
#include "base/memory.h"
#include "base/strides.h"
#include "base/type_set.h"
#include "diff/check/editor.h"
#include "formats/elements.h"
#include "lower/lower.h"

namespace samebit::diagnose {
namespace {

/// Runtimes give such functions as Sigmoid to a few ULP of 1, however small the result.
constexpr double kLeastAbsoluteTolerance = 1e-5;

/// For 16-bit floats this is 8 ULP.
double usual_relative_tolerance(ElementType type) {
  if (kHalfTypes.contains(type)) {
    return type == ElementType::kFloat16 ? 0x1p-7 : 0x1p-4;
  }
  return 1e-3;
}

/// Unlike an RMS, this is not swayed by masks, or by boxes in pixels beside their scores.
double median_size(const Tensor& floats) {
  std::vector<double> sizes;
  for (std::int64_t index = 0; index < floats.size(); ++index) {
    if (const double number = formats::number_at(floats, index);
        number != 0 && number > kHighestMask && std::isfinite(number)) {
      sizes.push_back(std::abs(number));
    }
  }
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  return sizes.empty() ? 0 : *middle;
}

/// An element near 0 is the sum of terms as large as any other's, so it gets their tolerance. Wide
/// integers are mostly indices, of which none is close to another.
Tolerance tolerance_for(const Tensor& ours, const StatedTolerance& stated) {
  if (!formats::is_float(ours.type())) {
    const bool is_quantized = ours.type() != ElementType::kBool && size_of(ours.type()) <= 2;
    return is_quantized ? Tolerance{stated.absolute.value_or(0), stated.relative.value_or(0)}
                        : Tolerance();
  }
  const double relative = stated.relative.value_or(usual_relative_tolerance(ours.type()));
  return {stated.absolute.value_or(std::max(relative * median_size(ours), kLeastAbsoluteTolerance)),
          relative};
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
                   "Squeeze", "Transpose", "Add", "Mul", "Div", "Sigmoid",
                   "com.microsoft.QLinearAdd"})) {
    return std::ranges::any_of(site.node->inputs, [&](ValueId input) {
      return comes_from_a_classifier(graph, input, most_steps - 1);
    });
  }
  return std::ranges::any_of(
      std::initializer_list<const char*>{"MatMul", "Gemm", "Softmax", "GlobalAveragePool", "ArgMax",
                                         "Classifier"},
      [&](const char* word) { return site.node->op_type.find(word) != std::string::npos; });
}

/// The axis that a softmax names, or else the last. A convolutional classifier leaves axes of
/// length 1 after its classes.
std::size_t class_axis(const Graph& graph, ValueId id, const Shape& shape) {
  for (const char* op_type : {"Softmax", "LogSoftmax"}) {
    if (const Node* node = producer_of(graph, id, op_type); node != nullptr && node->opset >= 13) {
      return (node->attributes.find<std::int64_t>("axis").value_or(-1) + shape.rank()) %
             shape.rank();
    }
  }
  std::size_t axis = shape.rank() - 1;
  while (axis > 1 && shape[axis] == 1) {
    --axis;
  }
  return axis;
}

/// The index of the largest element along the axis, for each row of the other axes.
std::vector<std::int64_t> find_tops(const Tensor& tensor, std::size_t axis) {
  const std::int64_t width = tensor.shape()[axis];
  const std::int64_t step = row_major_strides(tensor.shape())[axis];
  std::vector<std::int64_t> tops;
  for (std::int64_t row = 0; row < tensor.size() / width; ++row) {
    const std::int64_t start = row / step * step * width + row % step;
    std::int64_t top = start;
    for (std::int64_t index = start; index < start + width * step; index += step) {
      top = formats::number_at(tensor, index) > formats::number_at(tensor, top) ? index : top;
    }
    tops.push_back(top);
  }
  return tops;
}

void compare_tops(const Tensor& ours, const Tensor& theirs, std::size_t axis,
                  OutputEffect& effect) {
  const std::int64_t step = row_major_strides(ours.shape())[axis];
  const auto class_at = [&](std::int64_t index) {
    return std::to_string(index / step % ours.shape()[axis]);
  };
  // A wide tolerance must not hide another class, so a near tie is one by the usual tolerance.
  const Tolerance usual = tolerance_for(ours, {});
  const std::vector<std::int64_t> own = find_tops(ours, axis);
  const std::vector<std::int64_t> other = find_tops(theirs, axis);
  for (std::int64_t row = 0; row < std::ssize(own) && (effect.has_classes || axis <= 1); ++row) {
    const double best = formats::number_at(ours, own[row]);
    if (best - formats::number_at(ours, other[row]) > 2 * allowance(usual, best)) {
      effect.changes.push_back({row, class_at(own[row]), class_at(other[row])});
    }
  }
}

std::int64_t count_changed_tops(const Tensor& ours, const Tensor& theirs) {
  const std::vector<std::int64_t> own = find_tops(ours, ours.rank() - 1);
  const std::vector<std::int64_t> other = find_tops(theirs, ours.rank() - 1);
  return std::inner_product(own.begin(), own.end(), other.begin(), std::int64_t{0}, std::plus(),
                            std::not_equal_to());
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
    compare_tops(ours, theirs, class_axis(graph, id, ours.shape()), effect);
    effect.changed_tops = is_float ? count_changed_tops(ours, theirs) : 0;
  } else if (effect.has_classes &&
             (ours.type() == ElementType::kInt64 || ours.type() == ElementType::kString)) {
    compare_labels(ours, theirs, effect);
  }
  return effect;
}

/// Judges a tensor, or each tensor in a sequence or a map.
void judge_value(const Graph& graph, ValueId id, const std::string& name, const Value& ours,
                 const Value& theirs, const StatedTolerance& stated,
                 std::vector<OutputEffect>& effects) {
  if (ours.is_tensor() && theirs.is_tensor()) {
    effects.push_back(judge_output(graph, id, ours.tensor(), theirs.tensor(), stated));
    effects.back().name = name;
  } else if (ours.is_map() && theirs.is_map()) {
    judge_value(graph, id, name + ".keys", ours.map().keys, theirs.map().keys, stated, effects);
    judge_value(graph, id, name + ".values", ours.map().values, theirs.map().values, stated,
                effects);
  } else if (ours.is_sequence() && theirs.is_sequence() &&
             ours.sequence().size() == theirs.sequence().size()) {
    for (std::size_t index = 0; index < ours.sequence().size(); ++index) {
      judge_value(graph, id, message("{}.{}", name, index), ours.sequence()[index],
                  theirs.sequence()[index], stated, effects);
    }
  } else if (!ours.is_none() || !theirs.is_none()) {
    effects.push_back({.name = name,
                       .gap = {.mismatch = message("it is {} instead of {}", theirs, ours)},
                       .beyond = 1});
  }
}

}  // namespace

std::vector<OutputEffect> judge_outputs(const Graph& graph, const Values& ours,
                                        const Values& theirs, const StatedTolerance& stated) {
  std::vector<OutputEffect> effects;
  for (const ValueId output : graph.outputs) {
    const auto is_known = [&](ValueId id) {
      return ours.contains(graph.values[id].name) && theirs.contains(graph.values[id].name);
    };
    // Runtimes show the scores that ZipMap puts into maps, and not the maps.
    const Node* zipper = producer_of(graph, output, "ZipMap");
    const ValueId id = zipper != nullptr && is_known(zipper->input(0)) ? zipper->input(0) : output;
    const std::string& name = graph.values[id].name;
    const std::size_t first = effects.size();
    if (is_known(id)) {
      judge_value(graph, id, name, ours.at(name), theirs.at(name), stated, effects);
    }
    for (OutputEffect& effect : std::span(effects).subspan(first)) {
      effect.output = output;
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
    if (site.is("Dropout") && site.node->input(2) != kNoValue) {
      const std::optional<Tensor> trains = find_constant(*site.graph, site.node->input(2));
      found = found || !trains || trains->size() != 1 || formats::number_at(*trains, 0) != 0;
    }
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
