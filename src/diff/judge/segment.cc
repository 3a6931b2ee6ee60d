#include "diff/judge/segment.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/memory.h"
#include "base/type_set.h"
#include "diff/causes/rounding.h"
#include "formats/elements.h"

namespace samebit::diagnose {
namespace {

/// Finite numbers move by the difference that was seen. Other elements become what they became.
Value patched(const Value& value, const Faults::Patch& patch) {
  if (patch.before.is_none() || have_same_bits(value, patch.before) ||
      !measure_gap(patch.before, patch.after).mismatch.empty() ||
      !measure_gap(patch.before, value).mismatch.empty() ||
      value.tensor().type() == ElementType::kString) {
    return patch.after;
  }
  const Tensor before = aligned(patch.before.tensor());
  const Tensor after = aligned(patch.after.tensor());
  Tensor result = value.tensor().clone();
  const std::size_t size = size_of(result.type());
  for (std::int64_t index = 0; index < result.size(); ++index) {
    if (same_element(before, after, index)) {
      continue;
    }
    const auto at = [&](const Tensor& x) { return formats::number_at(x, index); };
    if (!formats::is_float(result.type()) || !std::isfinite(at(after) - at(before)) ||
        !formats::store_float(result, index, at(result) - at(before) + at(after))) {
      std::copy_n(static_cast<const char*>(after.data()) + index * size, size,
                  static_cast<char*>(result.data()) + index * size);
    }
  }
  return result;
}

}  // namespace

Segment::Segment(std::span<const NodeId> lasts, const Values& known, const Calculator& calculator)
    : calculator_(calculator) {
  for (std::set<NodeId> open(lasts.begin(), lasts.end()); !open.empty();
       open.erase(nodes_.back())) {
    nodes_.push_back(*open.rbegin());
    for (const ValueId id : calculator.site(nodes_.back()).operands()) {
      if (id == kNoValue) {
        continue;
      }
      const GraphValue& value = calculator.graph().values[id];
      if (const auto found = known.find(value.name); found != known.end()) {
        inputs_.insert(*found);
      } else if (value.producer != kNoNode) {
        open.insert(value.producer);
      }
    }
  }
  std::ranges::reverse(nodes_);
}

Segment Segment::leading_to(const Values& tensors, const Values& known,
                            const Calculator& calculator) {
  std::vector<NodeId> lasts;
  for (const GraphValue& value : calculator.graph().values) {
    if (value.producer != kNoNode && tensors.contains(value.name)) {
      lasts.push_back(value.producer);
    }
  }
  return {lasts, known, calculator};
}

std::vector<NodeId> Segment::main_nodes() const {
  std::vector<NodeId> found;
  std::ranges::copy_if(nodes_, std::back_inserter(found), [&](NodeId id) {
    const std::string& op_type = calculator_.site(id).node->op_type;
    return op_type != "Constant" && op_type != "QuantizeLinear" && op_type != "DequantizeLinear";
  });
  return found.empty() ? std::vector{nodes_.back()} : found;
}

const Values& Segment::plain() const {
  if (!plain_) {
    plain_ = inputs_;
    try {
      calculator_.walk(nodes_, *plain_);
    } catch (const Error&) {
      return *plain_;
    }
  }
  return *plain_;
}

Values Segment::run(const Faults& faults) const {
  const Graph& graph = calculator_.graph();
  Values values = plain();
  std::set<std::string> changed;
  for (const auto& [name, value] : faults.inputs) {
    values[name] = value;
    changed.insert(name);
  }
  for (const NodeId id : nodes_) {
    const std::vector<std::string> outputs = graph.names_of(graph.nodes[id].outputs);
    const bool is_stale =
        std::ranges::any_of(graph.names_of(calculator_.site(id).operands()),
                            [&](const std::string& name) { return changed.contains(name); });
    const auto compute = [&](const Site& site, const ValueList& operands) {
      for (const auto& [faulty, place] : faults.nodes) {
        if (auto results =
                place == nullptr || place == &site ? faulty(site, operands) : std::nullopt) {
          return std::move(*results);
        }
      }
      if (is_stale || site.graph != &graph) {
        return calculator_.run(site, operands);
      }
      ValueList results;
      for (const std::string& name : outputs) {
        results.push_back(values.contains(name) ? values.at(name) : Value());
      }
      return results;
    };
    bool has_run = is_stale || std::ranges::any_of(faults.nodes, [&](const Faults::AtNode& fault) {
                     return fault.site == nullptr || fault.site->root == id;
                   });
    try {
      calculator_.walk({&id, has_run ? 1U : 0U}, values, compute);
    } catch (const Error&) {
      return {};
    }
    for (const Faults::Patch& patch : faults.patches) {
      if (std::ranges::count(outputs, patch.tensor) != 0) {
        values[patch.tensor] = patched(values[patch.tensor], patch);
        has_run = true;
      }
    }
    for (const std::string& name : outputs) {
      if (has_run && !name.empty() &&
          !(plain().contains(name) && have_same_bits(plain().at(name), values[name]))) {
        changed.insert(name);
      }
    }
  }
  return values;
}

Values Segment::run_precisely() const {
  Values values = inputs_;
  try {
    calculator_.walk(nodes_, values, std::bind_front(&Calculator::run_precisely, &calculator_));
  } catch (const Error&) {
    return {};
  }
  return values;
}

Noise Segment::measure_noise(const Ruler& ruler) const {
  Noise noise;
  for (const int direction : {0, 1, -1}) {
    Values moved = run(jitter(inputs_, direction, calculator_));
    if (const double distance = ruler.between(plain(), moved); std::isfinite(distance)) {
      noise.runs.insert(distance > noise.distance ? noise.runs.begin() : noise.runs.end(),
                        std::move(moved));
      noise.distance = std::max(noise.distance, distance);
    }
  }
  return noise;
}

Reproducer Segment::reproducer(const std::string& name, const Value& ours) const {
  const Graph& graph = calculator_.graph();
  std::set<const Node*> all;
  for (const NodeId id : nodes_) {
    const Site& site = calculator_.site(id);
    all.insert(site.node);
    all.insert(site.dequantizers.begin(), site.dequantizers.end());
  }
  std::vector<NodeSpec> specs;
  for (const Node* node : all) {
    specs.push_back(spec_of(graph, *node));
  }
  return {excerpt(graph, specs, inputs_, {&name, 1}), {{name, ours}}};
}

Reproducer reproducer_of(const Site& site, const ValueList& operands,
                         const Calculator& calculator) {
  Reproducer reproducer = {excerpt(site, operands)};
  const ValueList results = calculator.run(site, operands);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (const ValueId output = site.node->outputs[index]; output != kNoValue) {
      reproducer.outputs.push_back({site.graph->values[output].name, results[index]});
    }
  }
  return reproducer;
}

Gap measure_result(const Site& site, const Value& ours, const Value& theirs) {
  // Runtimes approximate these to within a few ULP of 1, however small the result.
  const bool is_absolute = site.is_any({"Sigmoid", "Tanh", "Erf", "Sin", "Cos", "Log", "Gelu",
                                        "Elu", "Softplus", "LSTM", "GRU", "RNN"});
  return measure_gap(ours, theirs, is_absolute ? 1 : 0);
}

bool is_plainly_rounding(const Gap& gap, const Value& value) {
  constexpr double kHalfUlps = 4;
  const bool is_half = value.is_tensor() && kHalfTypes.contains(value.tensor().type());
  return gap.ulps <= (is_half ? kHalfUlps : kRoundingUlps);
}

}  // namespace samebit::diagnose
