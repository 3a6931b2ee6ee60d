#include "diff/judge/runtime_faults.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/format.h"
#include "diff/judge/segment.h"
#include "lower/lower.h"

namespace samebit::diagnose {
namespace {

/// Each search for a faulty fusion takes a few dozen runs of the whole model.
constexpr int kMostFusionSearches = 8;

/// The least number in [first, last] for which `holds` is true, given that it is true for `last`.
std::size_t bisect(std::size_t first, std::size_t last,
                   const std::function<bool(std::size_t)>& holds) {
  return *std::ranges::partition_point(std::views::iota(first, last + 1), [&](std::size_t place) {
    return place != last && !holds(place);
  });
}

}  // namespace

Finding locate_failure(const Comparison& comparison, const Recording& ours, const Failure& failure,
                       const Side& side) {
  const Graph& graph = comparison.model.graph;
  const std::vector<bool> needed = needed_nodes(graph, graph.outputs);
  std::vector<NodeId> ids;
  std::vector<NodeSpec> specs;
  for (NodeId id = 0; std::cmp_less(id, graph.nodes.size()); ++id) {
    if (needed[id]) {
      ids.push_back(id);
      specs.push_back(spec_of(graph, graph.nodes[id]));
    }
  }
  if (ids.empty()) {
    fail(ErrorCode::kRunFailed, "{} fails on the model: {}", side.name, failure.text);
  }
  Values values = by_name(ours.inputs);
  values.insert(ours.tensors.begin(), ours.tensors.end());
  const auto part = [&](std::size_t first, std::size_t last) {
    std::vector<NodeSpec> nodes;
    for (std::size_t place = 0; place <= last; ++place) {
      if (place >= first || specs[place].op_type == "Constant") {
        nodes.push_back(specs[place]);
      }
    }
    std::vector<std::string> outputs = specs[last].outputs;
    std::erase(outputs, "");
    Reproducer reproducer = {excerpt(graph, nodes, values, outputs)};
    for (const std::string& name : outputs) {
      reproducer.outputs.push_back({name, values.contains(name) ? values.at(name) : Value()});
    }
    return reproducer;
  };
  const auto fails = [&](std::size_t first, std::size_t last) {
    comparison.progress(last, ids.size(), "looking for the node that fails");
    const auto [model, inputs] = part(first, last).excerpt;
    return side.runtime->run(model, inputs).failure.has_value();
  };
  const std::size_t last =
      bisect(0, ids.size() - 1, [&](std::size_t place) { return fails(0, place); });
  Finding finding = make_finding(
      comparison.calculator.site(ids[last]), failure.is_crash ? Cause::kCrash : Cause::kRefusal,
      message("The other side {}: {}", failure.is_crash ? "ends with" : "says", failure.text));
  finding.reproducer = part(fails(last, last) ? last : 0, last);
  finding.shown_at = ids[last];
  return finding;
}

std::optional<std::string> find_changed_output(const Calculator& calculator, const Values& ours,
                                               const Values& shown, const Values& outputs) {
  const Graph& graph = calculator.graph();
  for (const ValueId id : graph.outputs) {
    const std::string& name = graph.values[id].name;
    if (graph.values[id].producer == kNoNode || !outputs.contains(name) || !shown.contains(name) ||
        !ours.contains(name)) {
      continue;
    }
    const Gap change = measure_gap(shown.at(name), outputs.at(name));
    const double noise = measure_gap(ours.at(name), shown.at(name)).ulps;
    if (!is_plainly_rounding(change, shown.at(name)) &&
        (std::isinf(noise) || change.ulps > 16 * noise) &&
        !Segment(graph.values[id].producer, {}, calculator).is_random()) {
      return name;
    }
  }
  return std::nullopt;
}

bool bisect_for_fusions(const Comparison& comparison, const Recording& ours, const Values& shown,
                        const OtherRuntime& runtime,
                        FunctionRef<void(const Values&, const std::string&)> found) {
  const std::vector<std::string> names = names_to_show(comparison.model.graph);
  const auto run_hiding = [&](std::size_t first, std::size_t last) {
    comparison.progress(first, names.size(), "looking for a faulty fusion");
    std::vector<std::string> rest = names;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(first),
               rest.begin() + static_cast<std::ptrdiff_t>(last));
    return runtime.run(comparison.model, ours.inputs, rest).tensors;
  };
  const auto is_faulty = [&](std::size_t first, std::size_t last) {
    return find_changed_output(comparison.calculator, ours.tensors, shown, run_hiding(first, last))
        .has_value();
  };
  std::size_t start = 0;
  for (int search = 0; start < names.size() && (search == 0 || is_faulty(start, names.size()));
       ++search) {
    if (search == kMostFusionSearches) {
      return false;
    }
    const std::size_t end =
        bisect(start + 1, names.size(), [&](std::size_t last) { return is_faulty(start, last); });
    const std::size_t count =
        bisect(1, end - start, [&](std::size_t size) { return is_faulty(end - size, end); });
    found(run_hiding(end - count, end), names[end - count]);
    start = end;
  }
  return true;
}

}  // namespace samebit::diagnose
