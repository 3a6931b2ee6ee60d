#include "diff/judge/judge.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/format.h"
#include "diff/judge/segment.h"
#include "formats/elements.h"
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

/// Statistics cannot tell rounding from a small fault, so this is lenient.
bool are_alike(const Summary& ours, const Summary& theirs) {
  const double allowed = 1e-3 * std::max(std::abs(ours.least), std::abs(ours.greatest));
  return ours.type_and_shape == theirs.type_and_shape && ours.nans == theirs.nans &&
         std::max({std::abs(ours.least - theirs.least), std::abs(ours.greatest - theirs.greatest),
                   std::abs(ours.mean - theirs.mean)}) <= allowed;
}

class Judge {
 public:
  Judge(const Model& model, const Recording& ours, const Side& side, const Calculator& calculator,
        const ShowProgress& progress)
      : model_(model),
        graph_(model.graph),
        ours_(ours),
        side_(side),
        calculator_(calculator),
        progress_(progress),
        needed_(needed_nodes(graph_, graph_.outputs)) {}

  Verdict run(const Recording& theirs) && {
    if (theirs.failure) {
      locate_failure(*theirs.failure);
    } else if (!theirs.summaries.empty()) {
      compare_summaries(theirs);
    } else {
      compare(theirs.tensors, 0, graph_.nodes.size());
      look_for_hidden_faults(theirs);
    }
    return std::move(verdict_);
  }

 private:
  Site site_of(NodeId id) const { return {&graph_, &graph_.nodes[id]}; }

  std::vector<std::string> output_names(NodeId id) const {
    std::vector<std::string> names = graph_.names_of(graph_.nodes[id].outputs);
    std::erase(names, "");
    return names;
  }

  Values with_inputs(Values values) const {
    Values all = by_name(ours_.inputs);
    all.merge(values);
    return all;
  }

  /// Adds a node's results to `values`. False if it cannot run on them, as after a wrong shape.
  bool advance(NodeId id, Values& values) const {
    for (const std::string& name : output_names(id)) {
      values.erase(name);
    }
    try {
      calculator_.walk(graph_, {&id, 1}, values, [&](const Site& site, const ValueList& operands) {
        return calculator_.run(site, operands);
      });
    } catch (const Error&) {
      return false;
    }
    return std::ranges::all_of(output_names(id),
                               [&](const auto& name) { return values.contains(name); });
  }

  /// Judges the nodes from `first` up to `last`, each on the other side's inputs.
  void compare(const Values& theirs, std::size_t first, std::size_t last) {
    const Values known = with_inputs(theirs);
    Values values = known;
    std::size_t skipped = 0;
    for (NodeId id = 0; std::cmp_less(id, last); ++id) {
      const std::vector<std::string> names = output_names(id);
      const bool is_shown =
          std::ranges::any_of(names, [&](const auto& name) { return theirs.contains(name); });
      if (!needed_[id] || (is_shown && std::cmp_less(id, first))) {
        continue;
      }
      progress_(id, last, "comparing " + escaped(site_of(id).name()));
      const bool has_run = advance(id, values);
      for (const std::string& name : names) {
        if (const auto found = theirs.find(name); found != theirs.end()) {
          if (has_run && found->second.is_tensor()) {
            compare_tensor(id, name, values.at(name), found->second, known);
          }
          values[name] = found->second;
        }
      }
      skipped += is_shown && !has_run ? 1 : 0;
    }
    if (skipped > 0) {
      verdict_.notes.push_back(message(
          "{} nodes cannot run on the other side's inputs, and were not compared", skipped));
    }
  }

  void compare_tensor(NodeId id, const std::string& name, const Value& ours, const Value& theirs,
                      const Values& known) {
    const Gap gap = measure_result(site_of(id), ours, theirs);
    if (!is_plainly_rounding(gap, ours)) {
      const Segment segment(graph_, id, known, calculator_);
      if (segment.is_random()) {
        verdict_.notes.emplace_back(
            "random numbers differ between runtimes, and were not compared");
        return;
      }
      std::optional<Finding> simple = find_swap(id, name, theirs);
      if (!simple && side_.narrows && gap.mismatch.empty() && side_.narrows(name, known)) {
        simple = make_finding(site_of(id), Cause::kReducedPrecision,
                              "The other model quantizes here, or works in 16 bits.");
      }
      if (simple) {
        add(std::move(*simple), id, name, gap);
      } else {
        std::ranges::move(segment.explain(name, ours, theirs, side_.runtime.get()),
                          std::back_inserter(verdict_.findings));
      }
    }
    if (Gap& worst = verdict_.gaps[id]; gap.relative >= worst.relative) {
      worst = gap;
    }
  }

  void add(Finding finding, NodeId id, const std::string& name, const Gap& gap) {
    finding.tensor = name;
    finding.shown_at = id;
    finding.gap = gap;
    verdict_.findings.push_back(std::move(finding));
  }

  /// Whether `theirs` is really another output of this node or, for a graph output, of the graph.
  std::optional<Finding> find_swap(NodeId id, const std::string& name, const Value& theirs) const {
    std::vector<std::string> others = output_names(id);
    const std::vector<std::string> outputs = graph_.names_of(graph_.outputs);
    if (std::ranges::count(outputs, name) != 0) {
      others.insert(others.end(), outputs.begin(), outputs.end());
    }
    const Gap own = measure_gap(ours_.tensors.at(name), theirs);
    for (const std::string& other : others) {
      const auto found = ours_.tensors.find(other);
      if (other == name || found == ours_.tensors.end() || !found->second.is_tensor()) {
        continue;
      }
      if (const Gap gap = measure_gap(found->second, theirs);
          gap.relative < 1e-3 && gap.rms < 1e-2 * own.rms) {
        return make_finding(
            site_of(id), Cause::kSwappedOutputs,
            message("What the other side has for {} is {}.", quote(name), quote(other)));
      }
    }
    return std::nullopt;
  }

  /// With only fingerprints, a node is judged while its inputs are known to be the other side's.
  void compare_summaries(const Recording& theirs) {
    Values values = by_name(ours_.inputs);
    for (NodeId id = 0; std::cmp_less(id, graph_.nodes.size()); ++id) {
      progress_(id, graph_.nodes.size(), "comparing " + escaped(site_of(id).name()));
      if (!needed_[id] || !advance(id, values)) {
        continue;
      }
      for (const std::string& name : output_names(id)) {
        if (theirs.summaries.contains(name) && values.at(name).is_tensor()) {
          compare_summary(id, name, theirs.summaries.at(name), values);
        }
      }
    }
    verdict_.notes.emplace_back(
        "the trace has no values, so only exact causes are found, and nothing after an unexplained "
        "one");
  }

  void compare_summary(NodeId id, const std::string& name, const Summary& theirs, Values& values) {
    const Value ours = values.at(name);
    const Summary summary = summarize_tensor(ours.tensor());
    Gap& gap = verdict_.gaps[id];
    if (summary.fingerprint == theirs.fingerprint) {
      return;
    }
    const Segment segment(graph_, id, values, calculator_);
    const auto fits = [&](const Value& value) {
      return fingerprint({&value, 1}) == theirs.fingerprint;
    };
    const bool is_alike = are_alike(summary, theirs);
    const bool is_rounded = is_alike && formats::is_float(ours.tensor().type());
    if (const auto found = is_rounded ? std::nullopt : segment.find_replay(name, fits)) {
      values[name] = found->second;
      gap = measure_gap(ours, found->second);
      for (const Finding& finding : found->first) {
        add(finding, id, name, gap);
      }
    } else if (is_alike) {
      gap.differing = 1;
    } else {
      values.erase(name);
      gap.mismatch = message(
          "it is {} from {:.6g} to {:.6g} with mean {:.6g}, instead of {} from {:.6g} to {:.6g} "
          "with mean {:.6g}",
          theirs.type_and_shape, theirs.least, theirs.greatest, theirs.mean, summary.type_and_shape,
          summary.least, summary.greatest, summary.mean);
      if (!segment.is_random()) {
        add(make_finding(site_of(id), Cause::kUnexplained,
                         "This node's statistics are the first to differ."),
            id, name, gap);
      }
    }
  }

  /// The first of `outputs` that differs from `shown`, the other side's run with all tensors made
  /// outputs, by much more than `shown` differs from our run.
  std::optional<std::string> find_changed_output(const Values& outputs, const Values& shown) const {
    for (const ValueId id : graph_.outputs) {
      const std::string& name = graph_.values[id].name;
      if (!outputs.contains(name) || !shown.contains(name) || !ours_.tensors.contains(name)) {
        continue;
      }
      const Gap change = measure_gap(shown.at(name), outputs.at(name));
      const double noise = measure_gap(ours_.tensors.at(name), shown.at(name)).ulps;
      if (!is_plainly_rounding(change, shown.at(name)) &&
          (std::isinf(noise) || change.ulps > 16 * noise) &&
          !Segment(graph_, graph_.values[id].producer, {}, calculator_).is_random()) {
        return name;
      }
    }
    return std::nullopt;
  }

  /// Making a tensor an output keeps its node from being fused, which hides a faulty fusion. So
  /// this bisects for the fewest tensors to leave out that bring the fault back.
  void look_for_hidden_faults(const Recording& theirs) {
    const std::optional<std::string> changed =
        find_changed_output(theirs.usual_outputs, theirs.tensors);
    if (!changed) {
      return;
    }
    if (!side_.runtime) {
      const NodeId id = std::ranges::find(graph_.values, *changed, &GraphValue::name)->producer;
      add(make_finding(
              site_of(id), Cause::kOptimizer,
              "This output changed when the other side showed its tensors, which turns off "
              "fusions. Run diff against its library to find the nodes."),
          id, *changed,
          measure_gap(theirs.tensors.at(*changed), theirs.usual_outputs.at(*changed)));
      return;
    }
    const std::vector<std::string> names = observable_names(graph_);
    const auto run_hiding = [&](std::size_t first, std::size_t last) {
      progress_(first, names.size(), "looking for a faulty fusion");
      std::vector<std::string> shown(names.begin(),
                                     names.begin() + static_cast<std::ptrdiff_t>(first));
      shown.insert(shown.end(), names.begin() + static_cast<std::ptrdiff_t>(last), names.end());
      return side_.runtime->run(model_, ours_.inputs, shown).tensors;
    };
    const auto is_faulty = [&](std::size_t first, std::size_t last) {
      return find_changed_output(run_hiding(first, last), theirs.tensors).has_value();
    };
    std::size_t start = 0;
    for (int search = 0; search == 0 || is_faulty(start, names.size()); ++search) {
      if (search == kMostFusionSearches) {
        verdict_.notes.push_back(
            message("the search for faulty fusions ended after {}; there are more", search));
        return;
      }
      const std::size_t end =
          bisect(start + 1, names.size(), [&](std::size_t last) { return is_faulty(start, last); });
      const std::size_t count =
          bisect(1, end - start, [&](std::size_t size) { return is_faulty(end - size, end); });
      const auto hidden = std::ranges::find(graph_.values, names[end - count], &GraphValue::name);
      compare(run_hiding(end - count, end), hidden->producer, graph_.nodes.size());
      start = end;
      if (start == names.size()) {
        return;
      }
    }
  }

  /// Bisects for the shortest start of the graph on which the other side fails, and blames its end.
  void locate_failure(const Failure& failure) {
    std::vector<NodeId> ids;
    std::vector<NodeSpec> specs;
    for (NodeId id = 0; std::cmp_less(id, graph_.nodes.size()); ++id) {
      if (needed_[id]) {
        ids.push_back(id);
        specs.push_back(spec_of(graph_, graph_.nodes[id]));
      }
    }
    if (ids.empty()) {
      fail(ErrorCode::kRunFailed, "{} fails on the model: {}", side_.name, failure.text);
    }
    const Values values = with_inputs(ours_.tensors);
    const auto part = [&](std::size_t first, std::size_t last) {
      std::vector<NodeSpec> nodes;
      std::vector<std::string> outputs;
      for (std::size_t place = 0; place <= last; ++place) {
        if (place >= first || specs[place].op_type == "Constant") {
          nodes.push_back(specs[place]);
        }
      }
      Reproducer reproducer = {excerpt(graph_, nodes, values, output_names(ids[last]))};
      for (const std::string& name : output_names(ids[last])) {
        reproducer.outputs.push_back({name, values.contains(name) ? values.at(name) : Value()});
      }
      return reproducer;
    };
    const auto fails = [&](std::size_t first, std::size_t last) {
      progress_(last, ids.size(), "looking for the node that fails");
      const auto [model, inputs] = part(first, last).excerpt;
      return side_.runtime->run(model, inputs).failure.has_value();
    };
    const std::size_t last =
        bisect(0, ids.size() - 1, [&](std::size_t place) { return fails(0, place); });
    Finding finding = make_finding(
        site_of(ids[last]), failure.is_crash ? Cause::kCrash : Cause::kRefusal,
        message("The other side {}: {}", failure.is_crash ? "ends with" : "says", failure.text));
    finding.reproducer = part(fails(last, last) ? last : 0, last);
    add(std::move(finding), ids[last], "", {});
  }

  const Model& model_;
  const Graph& graph_;
  const Recording& ours_;
  const Side& side_;
  const Calculator& calculator_;
  const ShowProgress& progress_;
  std::vector<bool> needed_;
  Verdict verdict_;
};

}  // namespace

Verdict judge(const Model& model, const Recording& ours, const Recording& theirs, const Side& side,
              const Calculator& calculator, const ShowProgress& progress) {
  return Judge(model, ours, side, calculator, progress).run(theirs);
}

}  // namespace samebit::diagnose
