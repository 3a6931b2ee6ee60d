#include "diff/judge/explain.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.h"
#include "diff/causes/rounding.h"
#include "formats/elements.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

/// A difference is rounding if it is at most this many times what rounding does on our own side.
constexpr double kNoiseFactor = 16;
/// Of one node in a loop, the other runtime is asked for this many runs.
constexpr int kMostVisits = 4;
/// float64 has no tuned kernels, so a segment of many nodes is evaluated in it only if it is small.
constexpr std::size_t kFewNodes = 8;
constexpr std::int64_t kMostPreciseElements = 200'000;

class Explainer {
 public:
  Explainer(const Difference& difference, std::span<const Replay> replays,
            const OtherRuntime* runtime)
      : segment_(difference.segment),
        calculator_(segment_.calculator()),
        name_(difference.name),
        ours_(difference.ours),
        theirs_(difference.theirs),
        replays_(replays),
        runtime_(runtime),
        blamed_(calculator_.site(segment_.main_nodes().back())),
        gap_(measure_result(segment_.last(), ours_, theirs_)),
        ruler_({{name_, ours_}}, {{name_, theirs_}}),
        is_float_(formats::is_float(ours_.tensor().type())),
        noise_(segment_.measure_noise(ruler_)) {}

  std::vector<Finding> run() {
    std::vector<Finding> findings = find_cause();
    for (Finding& finding : findings) {
      finding.tensor = name_;
      finding.shown_at = segment_.nodes().back();
      finding.gap = gap_;
      if (gap_.mismatch.empty() && truth().is_tensor()) {
        finding.our_error = measure_gap(truth(), ours_).rms;
        finding.their_error = measure_gap(truth(), theirs_).rms;
      }
      if (!finding.reproducer) {
        finding.reproducer = segment_.reproducer(name_, ours_);
      }
    }
    if (!findings.empty() && findings[0].faults.empty()) {
      findings[0].faults.patches.push_back({name_, ours_, theirs_});
    }
    return findings;
  }

 private:
  std::vector<Finding> find_cause() {
    // Where rounding does as much, no replay of a few flipped steps would mean anything.
    if (is_quantizer(segment_.last()) && !is_float_ && gap_.absolute <= 1 && is_rounding()) {
      return {};
    }
    const Goal goal = goal_of(segment_, ruler_, noise_.distance);
    // A deep float model gathers more than plain rounding, and is not worth a search for that.
    constexpr double kSmoothNoise = 1e-4;
    if (is_float_ && segment_.main_nodes().size() > kFewNodes && noise_.distance < kSmoothNoise &&
        goal.gap <= kFlipNoiseFactor * noise_.distance) {
      return {};
    }
    for (const auto& [layout, tensor] : other_layouts(ours_.tensor(), calculator_)) {
      if (!gap_.mismatch.empty() && goal.distance({{name_, tensor}}) <= goal.enough) {
        return {make_finding(blamed_, Cause::kTransposedLayout,
                             message("The other side has this node's output {}.", layout))};
      }
    }
    // Many replays would give the same infinities, so here the optimiser is suspected first.
    if (std::isinf(gap_.rms) && is_right_on_runtime(false)) {
      return {blame_optimizer()};
    }
    const Search search(segment_, replays_, goal);
    if (std::vector<Finding> found = search.findings(); !found.empty()) {
      // A faulty fusion can look like another cause. These two do come with a fusion.
      const bool is_optimizer = found[0].cause != Cause::kInt8Saturation &&
                                found[0].cause != Cause::kBiasOverflow &&
                                is_right_on_runtime(false) && !is_right_on_runtime(true);
      return is_optimizer ? std::vector{blame_optimizer()} : found;
    }
    if (std::optional<Finding> found = estimate_precision(search, goal)) {
      return {*found};
    }
    if (is_rounding()) {
      return {};
    }
    if (is_right_on_runtime(false)) {
      return {blame_optimizer()};
    }
    if (std::vector<Finding> found = search_subgraphs(); !found.empty()) {
      return found;
    }
    const std::size_t others = segment_.main_nodes().size() - 1;
    return {make_finding(
        blamed_, Cause::kUnexplained,
        others == 0 ? "From the same inputs, this node gives another result."
                    : message("The fault is in this node or the {} before it, whose results the "
                              "other side does not show.{}",
                              others,
                              search.was_cut_short()
                                  ? " There are too many to try each known cause at each."
                                  : ""))};
  }

  /// A float64 evaluation, or none.
  const Value& truth() {
    if (!truth_) {
      std::int64_t elements = 0;
      for (const auto& [name, value] : segment_.plain()) {
        elements += value.is_tensor() ? value.tensor().size() : 0;
      }
      const bool is_quick =
          segment_.main_nodes().size() <= kFewNodes || elements <= kMostPreciseElements;
      truth_ = is_float_ && is_quick ? segment_.run_precisely()[name_] : Value();
    }
    return *truth_;
  }

  bool is_rounding() {
    const Site& last = segment_.last();
    // Equal inputs leave a single node no choice of integer, unless it rounds a quotient.
    const bool rounds = is_float_ || segment_.nodes().size() > 1 || !last.node->captures.empty() ||
                        is_quantizer(last);
    if (!gap_.mismatch.empty() || std::isinf(gap_.absolute) || !rounds) {
      return false;
    }
    Gap noise;
    const auto add_run = [&](const Value& result) {
      const Gap effect = measure_result(last, ours_, result);
      noise.relative = std::max(noise.relative, effect.relative);
      noise.absolute = std::max(noise.absolute, effect.absolute);
      noise.rms = std::max(noise.rms, effect.rms);
      noise.differing += effect.differing;
    };
    for (const Values& run : noise_.runs) {
      add_run(run.at(name_));
    }
    // Noise this large in several nodes comes from flips, which another runtime makes as often.
    const bool flips = segment_.main_nodes().size() > 1 &&
                       (is_float_ ? noise.relative > 1e-3 : noise.absolute > 1);
    if (flips) {
      return gap_.rms <= kFlipNoiseFactor * noise.rms;
    }
    if (!is_float_) {
      return gap_.absolute <= noise.absolute && gap_.differing <= noise.differing;
    }
    if (gap_.relative > kNoiseFactor * noise.relative && truth().is_tensor()) {
      add_run(numerics::cast(truth().tensor(), ours_.tensor().type()));
    }
    return std::isfinite(noise.relative) && gap_.relative <= kNoiseFactor * noise.relative;
  }

  /// Many nodes in 16 bits cannot be replayed exactly, since runtimes round at different places.
  std::optional<Finding> estimate_precision(const Search& search, const Goal& goal) const {
    constexpr std::int64_t kLeastNumbers = 8;
    constexpr std::int64_t kLeastCorrelatedNumbers = 64;
    for (const Trial& trial : search.broad_trials()) {
      const ElementType half = trial.replay->precision;
      const double ratio = goal.gap / trial.movement;
      if (half == ElementType::kUndefined || ours_.tensor().type() != ElementType::kFloat32 ||
          !(ratio > 0.125 && ratio < 8)) {
        continue;
      }
      const auto holds = [&](const Value& x) {
        return have_same_bits(x, rounded_to(half, x.tensor(), calculator_));
      };
      // By the law of cosines: how far the two errors point the same way.
      const double cosine = (goal.gap * goal.gap + trial.movement * trial.movement -
                             trial.distance * trial.distance) /
                            (2 * goal.gap * trial.movement);
      std::string evidence;
      if (gap_.differing >= kLeastNumbers && holds(theirs_) && !holds(ours_)) {
        evidence = message("All of the other side's numbers are {} numbers", half);
      } else if (gap_.differing >= kLeastCorrelatedNumbers && cosine > 0.5 &&
                 trial.movement > kFlipNoiseFactor * noise_.distance) {
        evidence =
            message("The difference has a correlation of {:.2f} with that of {}", cosine, half);
      } else {
        continue;
      }
      Finding finding = make_finding(
          blamed_, Cause::kReducedPrecision,
          message("{}. It differs by {:.2g}, and rounding each of {} nodes up to this one to {} "
                  "gives {:.2g}.",
                  evidence, goal.gap, trial.sites.size(), half, trial.movement));
      finding.is_estimate = true;
      return finding;
    }
    return std::nullopt;
  }

  /// Whether the other runtime, given only this segment, leaves a tenth of the difference at most.
  bool is_right_on_runtime(bool optimizes) const {
    if (runtime_ == nullptr || !runtime_->can_stop_optimizing()) {
      return false;
    }
    const auto [model, inputs] = segment_.reproducer(name_, ours_).excerpt;
    const Values results = runtime_->run(model, inputs, {}, optimizes).tensors;
    if (!results.contains(name_)) {
      return false;
    }
    const Gap rest = measure_result(segment_.last(), ours_, results.at(name_));
    return rest.is_zero() || rest.rms < 0.1 * gap_.rms;
  }

  Finding blame_optimizer() const {
    std::vector<std::string> operators;
    for (const NodeId id : segment_.nodes()) {
      if (const Site& site = calculator_.site(id); !site.is("Constant")) {
        operators.push_back(escaped(site.node->op_type));
      }
    }
    return make_finding(blamed_, Cause::kOptimizer,
                        message("The other side gets {} right once its optimisations are off.",
                                join(operators, " → ")));
  }

  /// A runtime cannot output a subgraph's tensors, so this has it run each node there alone.
  std::vector<Finding> search_subgraphs() const {
    std::vector<Finding> findings;
    std::map<const Site*, int> visits;
    const auto ask_runtime = [&](const Site& site, const ValueList& operands) {
      if (site.path.empty() || site.is("Constant") || visits[&site]++ >= kMostVisits) {
        return std::optional<ValueList>();
      }
      const auto [alone, outputs] = reproducer_of(site, operands, calculator_);
      const Recording other = runtime_->run(alone.model, alone.inputs);
      const Calculator inner_calculator(alone.model.graph, calculator_.options());
      const Segment inner(0, by_name(alone.inputs), inner_calculator);
      for (const auto& [output, value] : outputs) {
        const auto found = other.tensors.find(output);
        if (found == other.tensors.end() ||
            is_plainly_rounding(measure_result(site, value, found->second), value)) {
          continue;
        }
        for (const Finding& fault : explain({inner, output, value, found->second},
                                            known_replays(inner_calculator), nullptr)) {
          findings.push_back(make_finding(site, fault.cause, fault.detail));
          findings.back().reproducer = fault.reproducer;
          visits[&site] = kMostVisits;
        }
      }
      return std::optional<ValueList>();
    };
    if (runtime_ != nullptr) {
      segment_.run({.nodes = {{ask_runtime}}});
    }
    return findings;
  }

  const Segment& segment_;
  const Calculator& calculator_;
  const std::string& name_;
  const Value& ours_;
  const Value& theirs_;
  std::span<const Replay> replays_;
  const OtherRuntime* runtime_;
  const Site& blamed_;
  Gap gap_;
  Ruler ruler_;
  bool is_float_;
  Noise noise_;
  std::optional<Value> truth_;
};

}  // namespace

std::vector<Finding> explain(const Difference& difference, std::span<const Replay> replays,
                             const OtherRuntime* runtime) {
  return Explainer(difference, replays, runtime).run();
}

}  // namespace samebit::diagnose
