#include "diff/judge/judge.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "base/memory.h"
#include "diff/causes/inputs.h"
#include "diff/judge/account.h"
#include "diff/judge/explain.h"
#include "diff/judge/runtime_faults.h"
#include "formats/elements.h"
#include "lower/lower.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

/// What explaining tensors may cost in all, and then what trying other inputs may. A model with
/// many outputs would otherwise be searched once for each.
constexpr std::uint64_t kExplainingGigabytes = 256;
constexpr std::uint64_t kInputGigabytes = 8;

/// The lengths that are not 1.
std::vector<std::int64_t> long_axes(const Tensor& tensor) {
  std::vector<std::int64_t> lengths(tensor.shape().begin(), tensor.shape().end());
  std::erase(lengths, 1);
  return lengths;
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
      compare_summaries(theirs_);
      return std::move(verdict_);
    }
    if (!side_.is_runtime) {
      take_our_types_and_shapes();
    }
    const Values usual = theirs_.outputs();
    std::vector<OutputEffect> effects =
        judge_outputs(graph_, ours_.tensors, usual, comparison_.tolerance);
    std::erase_if(effects, [](const OutputEffect& effect) { return effect.is_random; });
    if (!all_agree(effects) && !side_.is_runtime) {
      look_for_other_inputs();
    }
    compare(theirs_.tensors, 0);
    Values outputs;
    for (const OutputEffect& effect : effects) {
      if (producer_named(effect.name) != kNoNode && usual.at(effect.name).is_tensor()) {
        outputs[effect.name] = usual.at(effect.name);
      }
    }
    const Segment whole = segment_for(outputs);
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

  /// From samebit's inputs to these tensors.
  Segment segment_for(const Values& tensors) const {
    std::vector<NodeId> lasts;
    for (const GraphValue& value : graph_.values) {
      if (value.producer != kNoNode && tensors.contains(value.name)) {
        lasts.push_back(value.producer);
      }
    }
    return {lasts, by_name(ours_.inputs), calculator_};
  }

  /// Programs save floats at other widths, and in flat buffers. The first is no difference, and the
  /// second must not hide what else is.
  void take_our_types_and_shapes() {
    for (const GraphValue& value : graph_.values) {
      const auto ours = ours_.tensors.find(value.name);
      const auto theirs = theirs_.tensors.find(value.name);
      if (value.producer == kNoNode || ours == ours_.tensors.end() ||
          theirs == theirs_.tensors.end() || !ours->second.is_tensor() ||
          !theirs->second.is_tensor()) {
        continue;
      }
      const Tensor& own = ours->second.tensor();
      Tensor& other = theirs->second.tensor();
      if (formats::is_float(own.type()) && formats::is_float(other.type())) {
        other = numerics::cast(aligned(other), own.type());
      }
      if (other.shape() == own.shape() || other.size() != own.size() ||
          other.type() != own.type()) {
        continue;
      }
      const Gap rest = measure_gap(own, other.reshaped(own.shape()));
      const bool is_right = rest.relative < 1e-3;
      if (is_right || long_axes(other).size() == 1 || long_axes(other) == long_axes(own)) {
        add(make_finding(site_of(value.producer), Cause::kOtherShape,
                         message("The other side has {} as {} instead of {}. {}", quote(value.name),
                                 other.shape(), own.shape(),
                                 is_right ? "Its values are right, and in the right order."
                                          : "It is compared in row-major order.")),
            value.producer, value.name, measure_gap(own, other));
        other = other.reshaped(own.shape());
      }
    }
  }

  /// If other inputs give the other side's tensors, the nodes are then judged on those.
  void look_for_other_inputs() {
    const Segment segment = segment_for(theirs_.tensors);
    const std::vector<InputMistake> mistakes = input_mistakes(ours_.inputs);
    if (mistakes.empty() || segment.is_random()) {
      return;
    }
    const Ruler ruler(segment.plain(), theirs_.tensors);
    const double noise = segment.measure_noise(ruler).distance;
    const Goal goal = goal_of(segment, ruler, noise);
    if (goal.gap <= kFlipNoiseFactor * noise) {
      return;  // Many changes would flip what rounding flips.
    }
    const Budget budget(calculator_, kInputGigabytes);
    const InputMistake* best = nullptr;
    double nearest = goal.gap;
    for (std::size_t index = 0;
         index < mistakes.size() && !budget.is_spent() && nearest > 1e-4 * std::min(goal.gap, 1.0);
         ++index) {
      comparison_.progress(index, mistakes.size(), "trying other inputs");
      const double distance = goal.distance(segment.run({mistakes[index].make()}));
      if (distance <= goal.enough && (best == nullptr || distance < 0.8 * nearest)) {
        best = &mistakes[index];
        nearest = distance;
      }
    }
    if (best != nullptr) {
      Finding finding = {best->input, "input", Cause::kInputMismatch,
                         message("The other side's numbers come out if {}.", best->how)};
      finding.faults.inputs = best->make();
      const Gap gap = measure_gap(inputs_.at(best->input), finding.faults.inputs.at(best->input));
      for (const auto& [name, value] : finding.faults.inputs) {
        inputs_[name] = value;
      }
      add(std::move(finding), kNoNode, best->input, gap);
    }
  }

  std::vector<std::string> output_names(NodeId id) const {
    std::vector<std::string> names = graph_.names_of(graph_.nodes[id].outputs);
    std::erase(names, "");
    return names;
  }

  Values with_inputs(Values values) const {
    Values all = inputs_;
    all.merge(values);
    return all;
  }

  /// Adds a node's results to `values`. False if it cannot run on them, as after a wrong shape.
  bool advance(NodeId id, Values& values) const {
    for (const std::string& name : output_names(id)) {
      values.erase(name);
    }
    try {
      calculator_.walk({&id, 1}, values);
    } catch (const Error&) {
      return false;
    }
    return std::ranges::all_of(output_names(id),
                               [&](const auto& name) { return values.contains(name); });
  }

  /// Judges the nodes from `first` on, each on the other side's inputs.
  void compare(const Values& theirs, NodeId first) {
    const std::size_t last = graph_.nodes.size();
    const Values known = with_inputs(theirs);
    Values values = known;
    std::size_t skipped = 0;
    for (NodeId id = 0; std::cmp_less(id, last); ++id) {
      const std::vector<std::string> names = output_names(id);
      const bool is_shown =
          std::ranges::any_of(names, [&](const auto& name) { return theirs.contains(name); });
      if (!needed_[id] || (is_shown && id < first)) {
        continue;
      }
      comparison_.progress(id, last, "comparing " + escaped(site_of(id).name()));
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
      const Segment segment(id, known, calculator_);
      if (segment.is_random()) {
        verdict_.notes.emplace_back(
            "random numbers differ between runtimes, and were not compared");
        return;
      }
      std::optional<Finding> simple = find_swap(id, name, gap, theirs);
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
    finding.tensor = name;
    finding.shown_at = id;
    finding.gap = gap;
    verdict_.findings.push_back(std::move(finding));
  }

  /// Whether `theirs` is really another output of this node or, for a graph output, of the graph.
  std::optional<Finding> find_swap(NodeId id, const std::string& name, const Gap& own,
                                   const Value& theirs) const {
    std::vector<std::string> others = output_names(id);
    const std::vector<std::string> outputs = graph_.names_of(graph_.outputs);
    if (std::ranges::count(outputs, name) != 0) {
      others.insert(others.end(), outputs.begin(), outputs.end());
    }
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
      comparison_.progress(id, graph_.nodes.size(), "comparing " + escaped(site_of(id).name()));
      if (!needed_[id] || !advance(id, values)) {
        continue;
      }
      for (const std::string& name : output_names(id)) {
        if (theirs.summaries.contains(name) && values.at(name).is_tensor()) {
          compare_summary(id, name, theirs.summaries.at(name), values);
        }
      }
    }
    for (const ValueId output : graph_.outputs) {
      const auto& [name, producer] =
          std::tie(graph_.values[output].name, graph_.values[output].producer);
      if (verdict_.findings.empty() && producer != kNoNode &&
          theirs.usual_summaries.contains(name) && ours_.tensors.at(name).is_tensor() &&
          !are_alike(summarize_tensor(ours_.tensors.at(name).tensor()),
                     theirs.usual_summaries.at(name)) &&
          !Segment(producer, {}, calculator_).is_random()) {
        add(make_finding(site_of(producer), Cause::kUnexplained,
                         "This output's statistics differ in the other side's usual run, which "
                         "fuses nodes. Record the trace with its values to find the cause."),
            producer, name, {});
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
    const Segment segment(id, values, calculator_);
    const auto misses = [&](const Values& run) {
      return run.contains(name) && fingerprint({&run.at(name), 1}) == theirs.fingerprint ? 0.0
                                                                                         : 1.0;
    };
    const bool is_alike = are_alike(summary, theirs);
    const bool is_rounded = is_alike && formats::is_float(ours.tensor().type());
    const Search search(segment, is_rounded ? std::span<const Replay>() : comparison_.replays,
                        {misses, [](const Values&) { return 1.0; }, 1, 0});
    if (const std::vector<Finding> found = search.findings(); !found.empty()) {
      values[name] = search.best_run().at(name);
      gap = measure_gap(ours, values[name]);
      for (const Finding& finding : found) {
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
      add(std::move(finding), id, output_names(id)[0], {});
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
      Finding finding = make_finding(site_of(producer_named(*changed)), Cause::kOptimizer,
                                     "This output changed when the other side showed its tensors, "
                                     "which turns off fusions. Run "
                                     "diff against its library to find the nodes.");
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
