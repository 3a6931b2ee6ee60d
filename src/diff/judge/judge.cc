#include "diff/judge/judge.h"

#include <algorithm>

#include "base/format.h"
#include "diff/judge/account.h"
#include "diff/judge/explain.h"
#include "diff/judge/mix_ups.h"
#include "diff/judge/runtime_faults.h"
#include "diff/judge/summaries.h"
#include "lower/lower.h"

namespace samebit::diagnose {
namespace {

/// What explaining tensors may cost in all. A model with many outputs would otherwise be searched
/// once for each.
constexpr std::uint64_t kExplainingGigabytes = 256;

class Judge {
 public:
  Judge(const Comparison& comparison, const Recording& ours, Recording& theirs, const Side& side)
      : comparison_(comparison),
        graph_(comparison.model.graph),
        calculator_(comparison.calculator),
        ours_(ours),
        theirs_(theirs),
        side_(side),
        inputs_(by_name(ours.inputs)),
        needed_(needed_nodes(graph_, graph_.outputs)),
        budget_(calculator_, kExplainingGigabytes) {}

  Verdict run() && {
    if (theirs_.failure) {
      verdict_.findings = {locate_failure(comparison_, ours_, *theirs_.failure, side_)};
      return std::move(verdict_);
    }
    if (!theirs_.summaries.empty()) {
      return judge_summaries(comparison_, ours_, theirs_);
    }
    if (!side_.is_runtime) {
      verdict_.findings = take_our_types_and_shapes(calculator_, ours_.tensors, theirs_.tensors);
    }
    const Values usual = theirs_.outputs();
    std::vector<OutputEffect> effects =
        judge_outputs(graph_, ours_.tensors, usual, comparison_.tolerance);
    std::erase_if(effects, [](const OutputEffect& effect) { return effect.is_random; });
    if (!all_agree(effects) && !side_.is_runtime) {
      if (std::optional<Finding> found =
              find_other_inputs(comparison_, ours_.inputs, theirs_.tensors)) {
        // The nodes are then judged on those inputs.
        for (const auto& [name, value] : found->faults.inputs) {
          inputs_[name] = value;
        }
        verdict_.findings.push_back(std::move(*found));
      }
    }
    compare(theirs_.tensors, 0);
    Values outputs;
    for (const OutputEffect& effect : effects) {
      if (producer_named(effect.name) != kNoNode && usual.at(effect.name).is_tensor()) {
        outputs[effect.name] = usual.at(effect.name);
      }
    }
    const Segment whole = Segment::leading_to(outputs, by_name(ours_.inputs), calculator_);
    const Ruler ruler(ours_.tensors, outputs);
    if (all_agree(effects) || !look_for_hidden_saturation(whole, ruler)) {
      look_for_hidden_faults();
    }
    if (!outputs.empty() && (!all_agree(effects) || !verdict_.findings.empty())) {
      comparison_.progress(0, 1, "replaying the findings");
      verdict_.account =
          account_for({whole, ruler, theirs_, comparison_.tolerance}, verdict_.findings);
    }
    return std::move(verdict_);
  }

 private:
  const Site& site_of(NodeId id) const { return calculator_.site(id); }

  NodeId producer_named(const std::string& name) const {
    const auto found = std::ranges::find(graph_.values, name, &GraphValue::name);
    return found == graph_.values.end() ? kNoNode : found->producer;
  }

  Values with_inputs(Values values) const {
    Values all = inputs_;
    all.merge(values);
    return all;
  }

  /// Judges the nodes from `first` on, each on the other side's inputs.
  void compare(const Values& theirs, NodeId first) {
    const std::size_t last = graph_.nodes.size();
    const Values known = with_inputs(theirs);
    Values values = known;
    std::size_t skipped = 0;
    for (NodeId id = 0; std::cmp_less(id, last); ++id) {
      const std::vector<std::string> names = site_of(id).output_names();
      const bool is_shown =
          std::ranges::any_of(names, [&](const auto& name) { return theirs.contains(name); });
      if (!needed_[id] || (is_shown && id < first)) {
        continue;
      }
      comparison_.progress(id, last, "comparing " + escaped(site_of(id).name()));
      const bool has_run = calculator_.advance(id, values);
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
      const Segment segment(id, known, calculator_);
      if (segment.is_random()) {
        verdict_.notes.emplace_back(
            "random numbers differ between runtimes, and were not compared");
        return;
      }
      std::optional<Finding> simple =
          find_swapped_output(site_of(id), name, gap, theirs, ours_.tensors);
      if (!simple && side_.narrows && gap.mismatch.empty() && side_.narrows(name, known)) {
        simple = make_finding(site_of(id), Cause::kReducedPrecision,
                              "The other model quantizes here, or works in 16 bits.");
      }
      if (simple) {
        simple->faults.patches.push_back({name, ours, theirs});
        add(std::move(*simple), id, name, gap);
      } else {
        const std::span<const Replay> replays =
            budget_.is_spent() && segment.main_nodes().size() > 1 ? std::span<const Replay>()
                                                                  : comparison_.replays;
        std::ranges::move(explain({segment, name, ours, theirs}, replays, side_.runtime.get()),
                          std::back_inserter(verdict_.findings));
      }
    }
    if (Gap& worst = verdict_.gaps[id]; gap.relative >= worst.relative) {
      worst = gap;
    }
  }

  void add(Finding finding, NodeId id, const std::string& name, const Gap& gap) {
    verdict_.findings.push_back(shown_in(std::move(finding), id, name, gap));
  }

  /// Showing a tensor can keep a runtime from fusing a QDQ product into one that saturates. So if
  /// its usual outputs are not those that it showed, saturation is tried on the whole model.
  bool look_for_hidden_saturation(const Segment& whole, const Ruler& ruler) {
    const auto is_group = [&](NodeId id) { return !site_of(id).dequantizers.empty(); };
    if (theirs_.usual_outputs.empty() || std::ranges::none_of(whole.nodes(), is_group) ||
        ruler.distance(theirs_.tensors) < 0.5 * ruler.distance(ours_.tensors)) {
      return false;
    }
    std::vector<Replay> replays;
    std::ranges::copy_if(comparison_.replays, std::back_inserter(replays),
                         [](const Replay& x) { return x.cause == Cause::kInt8Saturation; });
    const Goal goal = goal_of(whole, ruler, whole.measure_noise(ruler).distance);
    std::vector<Finding> found = Search(whole, replays, goal).findings();
    if (found.empty()) {
      return false;
    }
    std::erase_if(verdict_.findings,
                  [](const Finding& x) { return x.cause == Cause::kInt8Saturation; });
    for (Finding& finding : found) {
      const NodeId id = finding.faults.nodes[0].site->root;
      add(std::move(finding), id, site_of(id).output_names()[0], {});
    }
    return true;
  }

  void look_for_hidden_faults() {
    const std::optional<std::string> changed =
        find_changed_output(calculator_, ours_.tensors, theirs_.tensors, theirs_.usual_outputs);
    if (changed && side_.runtime) {
      const bool has_found_all =
          bisect_for_fusions(comparison_, ours_, theirs_.tensors, *side_.runtime,
                             [&](const Values& shown, const std::string& hidden) {
                               compare(shown, producer_named(hidden));
                             });
      if (!has_found_all) {
        verdict_.notes.emplace_back("the search for faulty fusions ended early; there are more");
      }
    } else if (changed) {
      const Value& shown = theirs_.tensors.at(*changed);
      const Value& usual = theirs_.usual_outputs.at(*changed);
      Finding finding =
          make_finding(site_of(producer_named(*changed)), Cause::kOptimizer,
                       "This output changed when the other side showed its tensors, which turns "
                       "off fusions. Run diff against its library to find the nodes.");
      finding.faults.patches.push_back({*changed, shown, usual});
      add(std::move(finding), producer_named(*changed), *changed, measure_gap(shown, usual));
    }
  }

  const Comparison& comparison_;
  const Graph& graph_;
  const Calculator& calculator_;
  const Recording& ours_;
  Recording& theirs_;
  const Side& side_;
  /// The inputs that the other side had.
  Values inputs_;
  std::vector<bool> needed_;
  Budget budget_;
  Verdict verdict_;
};

}  // namespace

Verdict judge(const Comparison& comparison, const Recording& ours, Recording& theirs,
              const Side& side) {
  return Judge(comparison, ours, theirs, side).run();
}

}  // namespace samebit::diagnose
