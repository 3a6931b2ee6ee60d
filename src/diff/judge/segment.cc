#include "diff/judge/segment.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/format.h"
#include "base/type_set.h"
#include "formats/elements.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

/// A replay must leave no more than this share of the difference.
constexpr double kResidue = 0.1;
/// A difference is rounding if it is at most this many times what rounding does on our own side.
constexpr double kNoiseFactor = 16;
/// A cause is tried at one node after another only while that takes no more node runs than this.
constexpr std::size_t kMostTrials = 5000;
/// Of one node in a loop, the other runtime is asked for this many runs.
constexpr int kMostVisits = 4;

/// Moves each float32 by a few ULP: up for a `direction` of 1, down for -1, and at random for 0.
Values nudged(Values values, int direction) {
  for (auto& [name, value] : values) {
    if (!value.is_tensor() || value.tensor().type() != ElementType::kFloat32) {
      continue;
    }
    value = value.tensor().clone();
    for (std::uint32_t state = 1; float& number : value.tensor().elements<float>()) {
      state = state * 1664525 + 1013904223;
      const float sign =
          direction != 0 ? static_cast<float>(direction) : (state >> 31U == 0 ? 0.25F : -0.25F);
      // Whole numbers stay: they are often counts or scale factors, which no rounding has touched.
      number += number == std::trunc(number) ? 0 : number * sign * 0x1p-21F;
    }
  }
  return values;
}

bool same_results(const ValueList& first, const ValueList& second) {
  return std::ranges::equal(
      first, second, [](const Value& a, const Value& b) { return measure_gap(a, b).is_zero(); });
}

}  // namespace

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

Segment::Segment(const Graph& graph, NodeId last, const Values& known, const Calculator& calculator)
    : graph_(graph), calculator_(calculator) {
  for (std::set<NodeId> open = {last}; !open.empty(); open.erase(nodes_.back())) {
    nodes_.push_back(*open.rbegin());
    for (const ValueId id : graph.nodes[nodes_.back()].reads()) {
      const GraphValue& value = graph.values[id];
      if (const auto found = known.find(value.name); found != known.end()) {
        inputs_.insert(*found);
      } else if (value.producer != kNoNode) {
        open.insert(value.producer);
      }
    }
  }
  std::ranges::reverse(nodes_);
}

bool Segment::is_random() const {
  const auto draws = [](const Site& site) {
    return site.node->op_type.starts_with("Random") || site.is_any({"Multinomial", "Bernoulli"});
  };
  bool found = false;
  for (const NodeId id : nodes_) {
    found = found || draws({&graph_, &graph_.nodes[id]});
    for (const auto& [name, body] : graph_.nodes[id].attributes.subgraphs()) {
      for_each_site(*body, [&](const Site& inner) { found = found || draws(inner); });
    }
  }
  return found;
}

std::optional<Value> Segment::compute(const std::string& name, const NodeFunction& run_node,
                                      Values inputs) const {
  try {
    calculator_.walk(graph_, nodes_, inputs, run_node);
  } catch (const Error&) {
    return std::nullopt;
  }
  const auto found = inputs.find(name);
  return found == inputs.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Value> Segment::compute_precisely(const std::string& name) const {
  return compute(name, std::bind_front(&Calculator::run_precisely, &calculator_), inputs_);
}

Reproducer Segment::whole_reproducer(const std::string& name, const Value& ours) const {
  std::vector<NodeSpec> specs;
  for (const NodeId id : nodes_) {
    specs.push_back(spec_of(graph_, graph_.nodes[id]));
  }
  return {excerpt(graph_, specs, inputs_, {&name, 1}), {{name, ours}}};
}

Reproducer Segment::reproducer_of(const Site& site, const ValueList& operands) const {
  Reproducer reproducer = {excerpt(site, operands)};
  const ValueList results = calculator_.run(site, operands);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (const ValueId output = site.node->outputs[index]; output != kNoValue) {
      reproducer.outputs.push_back({site.graph->values[output].name, results[index]});
    }
  }
  return reproducer;
}

std::optional<std::pair<std::vector<Finding>, Value>> Segment::find_replay(
    const std::string& name, const std::function<bool(const Value&)>& fits) const {
  struct Visit {
    Site site;
    ValueList operands;
    ValueList results;
  };
  std::vector<Visit> visits;
  compute(
      name,
      [&](const Site& site, const ValueList& operands) {
        return visits.emplace_back(site, operands, calculator_.run(site, operands)).results;
      },
      inputs_);

  for (const Replay& replay : known_replays(calculator_)) {
    // For each node at which the replay changes anything, the first visit at which it does.
    std::vector<const Visit*> suspects;
    for (const Visit& visit : visits) {
      if (std::ranges::any_of(suspects,
                              [&](const Visit* x) { return x->site.node == visit.site.node; })) {
        continue;
      }
      try {
        const std::optional<ValueList> results = replay.run(visit.site, visit.operands);
        if (results && !same_results(*results, visit.results)) {
          suspects.push_back(&visit);
        }
      } catch (const Error&) {
        continue;
      }
    }
    std::vector<std::span<const Visit* const>> trials;
    for (std::size_t index = 0;
         index < suspects.size() && suspects.size() * visits.size() <= kMostTrials; ++index) {
      trials.push_back(std::span(suspects).subspan(index, 1));
    }
    if (suspects.size() > 1 || suspects.size() > trials.size()) {
      trials.emplace_back(suspects);
    }
    for (const std::span<const Visit* const> trial : trials) {
      const auto run_node = [&](const Site& site, const ValueList& operands) {
        const bool is_tried =
            std::ranges::any_of(trial, [&](const Visit* x) { return x->site.node == site.node; });
        const std::optional<ValueList> results =
            is_tried ? replay.run(site, operands) : std::nullopt;
        return results ? *results : calculator_.run(site, operands);
      };
      if (const std::optional<Value> result = compute(name, run_node, inputs_);
          result && fits(*result)) {
        std::vector<Finding> findings;
        for (const Visit* visit : trial) {
          findings.push_back(
              make_finding(visit->site, replay.cause,
                           "The other side's numbers come out if this node " + replay.how + "."));
          findings.back().reproducer = reproducer_of(visit->site, visit->operands);
        }
        return std::pair(std::move(findings), *result);
      }
    }
  }
  return std::nullopt;
}

bool Segment::is_ill_conditioned(const std::string& name, const Value& ours, const Value& theirs,
                                 const std::optional<Value>& truth) const {
  const Gap gap = measure_result(last(), ours, theirs);
  const bool is_float = formats::is_float(ours.tensor().type());
  // Equal inputs leave a single node no choice of integer, unless it rounds a quotient.
  const bool rounds = is_float || nodes_.size() > 1 || !last().node->captures.empty() ||
                      last().node->op_type.starts_with("Q") || last().is("DynamicQuantizeLinear");
  if (!gap.mismatch.empty() || std::isinf(gap.absolute) || !rounds) {
    return false;
  }
  Gap noise =
      truth ? measure_result(last(), ours, numerics::cast(truth->tensor(), ours.tensor().type()))
            : Gap();
  const NodeFunction run_node = [&](const Site& site, const ValueList& operands) {
    return calculator_.run(site, operands);
  };
  for (const int direction : {0, 1, -1}) {
    if (const std::optional<Value> moved = compute(name, run_node, nudged(inputs_, direction))) {
      const Gap effect = measure_result(last(), ours, *moved);
      noise.relative = std::max(noise.relative, effect.relative);
      noise.absolute = std::max(noise.absolute, effect.absolute);
      noise.differing += effect.differing;
    }
  }
  if (is_float) {
    return std::isfinite(noise.relative) && gap.relative <= kNoiseFactor * noise.relative;
  }
  return gap.absolute <= noise.absolute && gap.differing <= noise.differing;
}

std::vector<Finding> Segment::blame_optimizer(const std::string& name, const Value& ours,
                                              const Value& theirs,
                                              const OrtRuntime& runtime) const {
  const Reproducer whole = whole_reproducer(name, ours);
  const Recording plain = runtime.run(whole.excerpt.model, whole.excerpt.inputs, {}, false);
  if (const auto found = plain.tensors.find(name); found != plain.tensors.end()) {
    const Gap gap = measure_result(last(), ours, found->second);
    if (gap.is_zero() || gap.rms < kResidue * measure_result(last(), ours, theirs).rms) {
      std::vector<std::string> operators;
      for (const NodeId id : nodes_) {
        if (graph_.nodes[id].op_type != "Constant") {
          operators.push_back(escaped(graph_.nodes[id].op_type));
        }
      }
      return {make_finding(last(), Cause::kOptimizer,
                           message("The other side gets {} right once its optimisations are off.",
                                   join(operators, " → ")))};
    }
  }
  return {};
}

std::vector<Finding> Segment::search_subgraphs(const std::string& name,
                                               const OrtRuntime& runtime) const {
  std::vector<Finding> findings;
  std::map<const Node*, int> visits;
  const auto run_node = [&](const Site& site, const ValueList& operands) {
    if (site.graph == &graph_ || site.is("Constant") || visits[site.node]++ >= kMostVisits) {
      return calculator_.run(site, operands);
    }
    const auto [alone, outputs] = reproducer_of(site, operands);
    const Recording other = runtime.run(alone.model, alone.inputs);
    const Values known = by_name(alone.inputs);
    for (const auto& [output, value] : outputs) {
      const auto found = other.tensors.find(output);
      if (found == other.tensors.end() ||
          is_plainly_rounding(measure_result(site, value, found->second), value)) {
        continue;
      }
      for (const Finding& inner : Segment(alone.model.graph, 0, known, calculator_)
                                      .explain(output, value, found->second, nullptr)) {
        findings.push_back(make_finding(site, inner.cause, inner.detail));
        findings.back().reproducer = inner.reproducer;
        visits[site.node] = kMostVisits;
      }
    }
    return calculator_.run(site, operands);
  };
  compute(name, run_node, inputs_);
  return findings;
}

std::vector<Finding> Segment::explain(const std::string& name, const Value& ours,
                                      const Value& theirs, const OrtRuntime* runtime) const {
  const Gap gap = measure_result(last(), ours, theirs);
  const bool is_float = formats::is_float(ours.tensor().type());
  const auto fits = [&](const Value& replayed) {
    const Gap rest = measure_result(last(), replayed, theirs);
    // Where a NaN or a shape differs, the gap is no measure of how close a replay must come.
    return std::isinf(gap.rms) || !is_float ? is_plainly_rounding(rest, theirs)
                                            : rest.rms <= kResidue * gap.rms;
  };
  std::vector<Finding> findings;
  for (const auto& [layout, tensor] : other_layouts(ours.tensor(), calculator_)) {
    if (findings.empty() && !gap.mismatch.empty() && fits(tensor)) {
      findings = {make_finding(last(), Cause::kTransposedLayout,
                               message("The other side has this node's output {}.", layout))};
    }
  }
  // Many replays would give the same infinities, so here the optimiser is suspected first.
  if (findings.empty() && runtime != nullptr && std::isinf(gap.rms)) {
    findings = blame_optimizer(name, ours, theirs, *runtime);
  }
  if (auto found = findings.empty() ? find_replay(name, fits) : std::nullopt) {
    findings = std::move(found->first);
  }
  const std::optional<Value> truth = is_float ? compute_precisely(name) : std::nullopt;
  if (findings.empty() && is_ill_conditioned(name, ours, theirs, truth)) {
    return {};
  }
  if (findings.empty() && runtime != nullptr) {
    findings = blame_optimizer(name, ours, theirs, *runtime);
  }
  if (findings.empty() && runtime != nullptr) {
    findings = search_subgraphs(name, *runtime);
  }
  if (findings.empty()) {
    const auto is_constant = [&](NodeId id) { return graph_.nodes[id].op_type == "Constant"; };
    const std::int64_t others = std::ssize(nodes_) - std::ranges::count_if(nodes_, is_constant) - 1;
    findings = {make_finding(
        last(), Cause::kUnexplained,
        others < 1 ? "From the same inputs, this node gives another result."
                   : message("The fault is in this node or the {} before it, whose results "
                             "the other side does not show.",
                             others))};
  }
  for (Finding& finding : findings) {
    finding.tensor = name;
    finding.shown_at = nodes_.back();
    finding.gap = gap;
    if (truth && gap.mismatch.empty()) {
      finding.our_error = measure_gap(*truth, ours).rms;
      finding.their_error = measure_gap(*truth, theirs).rms;
    }
    if (!finding.reproducer) {
      finding.reproducer = whole_reproducer(name, ours);
    }
  }
  return findings;
}

}  // namespace samebit::diagnose
