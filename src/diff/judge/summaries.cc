#include "diff/judge/summaries.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "diff/judge/search.h"
#include "formats/elements.h"
#include "lower/lower.h"

namespace samebit::diagnose {
namespace {

/// Statistics cannot tell rounding from a small fault, so this is lenient.
bool are_alike(const Summary& ours, const Summary& theirs) {
  const double allowed = 1e-3 * std::max(std::abs(ours.least), std::abs(ours.greatest));
  return ours.type_and_shape == theirs.type_and_shape && ours.nans == theirs.nans &&
         std::max({std::abs(ours.least - theirs.least), std::abs(ours.greatest - theirs.greatest),
                   std::abs(ours.mean - theirs.mean)}) <= allowed;
}

/// Leaves in `values` what the other side has for `name`, or nothing if that is not known.
void compare_summary(const Comparison& comparison, NodeId id, const std::string& name,
                     const Summary& theirs, Values& values, Verdict& verdict) {
  const Value ours = values.at(name);
  const Summary summary = summarize_tensor(ours.tensor());
  Gap& gap = verdict.gaps[id];
  if (summary.fingerprint == theirs.fingerprint) {
    return;
  }
  const Segment segment(id, values, comparison.calculator);
  const auto misses = [&](const Values& run) {
    const bool is_same =
        run.contains(name) && fingerprint({&run.at(name), 1}) == theirs.fingerprint;
    return is_same ? 0.0 : 1.0;
  };
  const bool is_alike = are_alike(summary, theirs);
  const bool is_rounded = is_alike && formats::is_float(ours.tensor().type());
  const Search search(
      segment, is_rounded ? std::span<const Replay>() : comparison.replays,
      {.distance = misses, .movement = [](const Values&) { return 1.0; }, .gap = 1});
  std::vector<Finding> found = search.findings();
  if (!found.empty()) {
    values[name] = search.best_run().at(name);
    gap = measure_gap(ours, values[name]);
  } else if (is_alike) {
    gap.differing = 1;
  } else {
    values.erase(name);
    gap.mismatch = message(
        "it is {} from {:.6g} to {:.6g} with mean {:.6g}, instead of {} from {:.6g} to {:.6g} with "
        "mean {:.6g}",
        theirs.type_and_shape, theirs.least, theirs.greatest, theirs.mean, summary.type_and_shape,
        summary.least, summary.greatest, summary.mean);
    if (!segment.is_random()) {
      found = {make_finding(segment.last(), Cause::kUnexplained,
                            "This node's statistics are the first to differ.")};
    }
  }
  for (Finding& finding : found) {
    verdict.findings.push_back(shown_in(std::move(finding), id, name, gap));
  }
}

/// A faulty fusion shows only in the run that had no other outputs.
void compare_usual_outputs(const Calculator& calculator, const Values& ours,
                           const Summaries& theirs, Verdict& verdict) {
  for (const ValueId id : calculator.graph().outputs) {
    const GraphValue& output = calculator.graph().values[id];
    if (verdict.findings.empty() && output.producer != kNoNode && theirs.contains(output.name) &&
        ours.at(output.name).is_tensor() &&
        !are_alike(summarize_tensor(ours.at(output.name).tensor()), theirs.at(output.name)) &&
        !Segment(output.producer, {}, calculator).is_random()) {
      const Finding finding =
          make_finding(calculator.site(output.producer), Cause::kUnexplained,
                       "This output's statistics differ in the other side's usual run, which fuses "
                       "nodes. Record the trace with its values to find the cause.");
      verdict.findings.push_back(shown_in(finding, output.producer, output.name, {}));
    }
  }
}

}  // namespace

Verdict judge_summaries(const Comparison& comparison, const Recording& ours,
                        const Recording& theirs) {
  const Calculator& calculator = comparison.calculator;
  const Graph& graph = calculator.graph();
  const std::vector<bool> needed = needed_nodes(graph, graph.outputs);
  Verdict verdict;
  Values values = by_name(ours.inputs);
  for (NodeId id = 0; std::cmp_less(id, graph.nodes.size()); ++id) {
    comparison.progress(id, graph.nodes.size(), "comparing " + escaped(calculator.site(id).name()));
    if (!needed[id] || !calculator.advance(id, values)) {
      continue;
    }
    for (const std::string& name : calculator.site(id).output_names()) {
      if (theirs.summaries.contains(name) && values.at(name).is_tensor()) {
        compare_summary(comparison, id, name, theirs.summaries.at(name), values, verdict);
      }
    }
  }
  compare_usual_outputs(calculator, ours.tensors, theirs.usual_summaries, verdict);
  verdict.notes.emplace_back(
      "the trace has no values, so only exact causes are found, and nothing after an unexplained "
      "one");
  return verdict;
}

}  // namespace samebit::diagnose
