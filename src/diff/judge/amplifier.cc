#include "diff/judge/amplifier.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "diff/causes/rounding.h"
#include "diff/check/atan2.h"
#include "diff/judge/search.h"
#include "formats/elements.h"

namespace samebit::diagnose {
namespace {

constexpr std::uint64_t kDecisionGigabytes = 32;
/// A decision is the one to blame if taking it as the other side did removes this share.
constexpr double kDecisiveShare = 0.3;
constexpr std::size_t kMostMilestones = 4;

/// A tensor that differs between two runs.
struct Departure {
  const Site* site;
  std::string tensor;
  Gap gap;
  /// The RMS difference, relative to the tensor's size, and the largest such among earlier tensors.
  double error;
  double earlier_error;
  /// Its node quantizes or decides, and some elements have gone the other way.
  bool flips;
};

bool reads_floats(const Site& site, const Values& values) {
  return std::ranges::any_of(site.graph->names_of(site.node->inputs), [&](const std::string& name) {
    const auto found = values.find(name);
    return found != values.end() && found->second.is_tensor() &&
           formats::is_float(found->second.tensor().type());
  });
}

std::vector<Departure> list_departures(const Segment& model, const Values& ours,
                                       const Values& other) {
  std::vector<Departure> departures;
  double largest = 0;
  for (const NodeId id : model.nodes()) {
    const Site& site = model.calculator().site(id);
    for (const std::string& name : site.graph->names_of(site.node->outputs)) {
      if (!ours.contains(name) || !other.contains(name)) {
        continue;
      }
      if (const Gap gap = measure_gap(ours.at(name), other.at(name)); !gap.is_zero()) {
        const Tensor& tensor = ours.at(name).tensor();
        const bool is_float = formats::is_float(tensor.type());
        const double error = gap.rms / std::max(typical_size(tensor), is_float ? 0x1p-126 : 1);
        const bool jumps = !is_float || (!site.is("Cast") && gap.relative > 1e-3);
        const bool flips =
            jumps && (is_quantizer(site) || (is_decision(site) && reads_floats(site, ours)));
        departures.push_back({&site, name, gap, error, largest, flips});
        largest = is_float || flips ? std::max(largest, error) : largest;
      }
    }
  }
  return departures;
}

/// Names the tensors at which the error has grown tenfold again.
std::string describe_growth(std::span<const Departure> from_start, double output_error) {
  std::vector<std::string> stages;
  double reached = 0;
  for (const Departure& departure : from_start) {
    if (departure.error > 10 * reached && departure.error < output_error &&
        stages.size() < kMostMilestones) {
      stages.push_back(message("{:.1g} at {}", departure.error, quote(departure.site->name())));
      reached = departure.error;
    }
  }
  stages.push_back(message("{:.1g} in the outputs", output_error));
  return message("The relative RMS error is {}.", join(stages, ", then "));
}

/// The first flip or, in a model that has none, the node at which the error grows most.
std::size_t find_start(const std::vector<Departure>& departures) {
  auto start = std::ranges::find_if(departures, &Departure::flips);
  if (start == departures.end()) {
    start = std::ranges::max_element(departures, {}, [](const Departure& departure) {
      return departure.error / std::max(departure.earlier_error, 1e-7);
    });
  }
  return start - departures.begin();
}

/// Takes each decision in turn as `other` did. Gives the one that removes most of the difference
/// from `outputs`, and that share. A later decision inherits from earlier ones, so it must beat
/// them.
std::optional<std::pair<std::size_t, double>> find_decisive(
    const Segment& model, const std::vector<Departure>& departures, const Faults& faults,
    const Values& other, const Ruler& outputs, double gap) {
  std::optional<std::pair<std::size_t, double>> best;
  const Budget budget(model.calculator(), kDecisionGigabytes);
  for (std::size_t index = 0; index < departures.size() && !budget.is_spent(); ++index) {
    const Departure& departure = departures[index];
    if (departure.flips && is_quantizer(*departure.site)) {
      break;  // From here on, every decision differs because of this.
    }
    if (departure.flips) {
      Faults forced = faults;
      forced.patches.push_back({departure.tensor, {}, other.at(departure.tensor)});
      const double share = share_removed(gap, outputs.distance(model.run(forced)));
      if (share > (best ? best->second + 0.1 : kDecisiveShare)) {
        best = {index, share};
      }
    }
  }
  return best;
}

/// The repair changes both sides, so both are replayed with it.
std::optional<double> share_of_atan2_repair(const WholeRun& run, const Site& site,
                                            const Values& ours, double gap) {
  const std::optional<Faults> own = replay_atan2_repair(site, ours, run.model.calculator());
  const std::optional<Faults> other =
      replay_atan2_repair(site, run.theirs.tensors, run.model.calculator());
  if (!own || !other) {
    return std::nullopt;
  }
  return share_removed(gap, run.outputs.between(run.model.run(*own), run.model.run(*other)));
}

std::string describe_start(const Departure& start) {
  const std::string count = message("{} of its {} results", start.gap.differing, start.gap.count);
  if (!start.flips) {
    return start.gap.ulps <= kRoundingUlps
               ? "This node rounds differently, and the tolerance leaves no room for what comes of "
                 "it."
               : "This node magnifies the rounding errors of its inputs.";
  }
  return is_quantizer(*start.site)
             ? message(
                   "Here rounding first moves {} to another quantization step, and each later "
                   "quantization flips more.",
                   count)
             : message("Here a difference of rounding in the inputs flips {}.", count);
}

}  // namespace

std::optional<Finding> find_amplifier(const WholeRun& run, const Faults& faults, const Values& ours,
                                      bool is_all_rounding) {
  const Segment& model = run.model;
  const Graph& graph = model.calculator().graph();
  const double gap = run.outputs.distance(ours);
  // Their tensors show the way only if they lead to outputs about as far off as their usual ones.
  const Values& shown = run.theirs.tensors;
  const bool is_shown = shown.size() > graph.outputs.size() &&
                        gap <= kFlipNoiseFactor * run.outputs.between(ours, shown);
  std::vector<Departure> departures =
      is_shown ? list_departures(model, ours, shown) : std::vector<Departure>();
  const bool is_seen =
      !departures.empty() &&
      (is_all_rounding || (departures[find_start(departures)].flips &&
                           departures[find_start(departures)].earlier_error < 1e-3));
  Noise noise;
  if (!is_seen) {
    noise = model.measure_noise(run.outputs);
    const bool is_judged = is_all_rounding && run.theirs.usual_outputs.empty();
    if (noise.runs.empty() || (!is_judged && gap > kFlipNoiseFactor * noise.distance)) {
      return std::nullopt;
    }
    departures = list_departures(model, model.plain(), noise.runs[0]);
  }
  if (departures.empty()) {
    return std::nullopt;
  }
  const Values& other = is_seen ? shown : noise.runs[0];
  const auto decisive =
      is_seen ? find_decisive(model, departures, faults, other, run.outputs, gap) : std::nullopt;
  const std::size_t place = decisive ? decisive->first : find_start(departures);
  const Departure& start = departures[place];
  std::string detail =
      is_seen ? ""
              : message(
                    "The other side's tensors do not show it, but when samebit itself rounds "
                    "differently, its outputs move by {:.2g}; the other side's differ by {:.2g}. ",
                    noise.distance, gap);
  detail += describe_start(start) + " ";
  const bool is_atan2 = find_atan2(*start.site).has_value();
  if (is_atan2) {
    detail +=
        "It belongs to an atan2, which it makes jump between -π and +π where y is 0 or nearly so. ";
  }
  detail += describe_growth(std::span(departures).subspan(place), is_seen ? gap : noise.distance);
  Finding finding = make_finding(*start.site, Cause::kAmplifiedRounding, detail);
  finding.tensor = start.tensor;
  finding.shown_at = start.site->root;
  finding.gap = is_seen ? start.gap : Gap();
  if (decisive) {
    finding.share = decisive->second;
  }
  if (is_atan2) {
    finding.repaired_as = Cause::kAtan2AtZero;
    finding.share = is_seen ? share_of_atan2_repair(run, *start.site, ours, gap) : std::nullopt;
  }
  return finding;
}

}  // namespace samebit::diagnose
