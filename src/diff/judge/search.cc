#include "diff/judge/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/format.h"
#include "formats/elements.h"

namespace samebit::diagnose {
namespace {

/// A distance that rounding leaves, and that no other replay could better.
constexpr double kExactDistance = 2e-6;
/// What the trials at single nodes may cost, and again those that leave nodes out. ResNet-18
/// handles a gigabyte in ten runs.
constexpr std::uint64_t kSearchGigabytes = 3;

/// The share of a difference that a replay may leave. Of many trials, one comes close to a few
/// numbers by chance, so fewer numbers must be met more closely.
double allowed_residue(std::int64_t differing) {
  constexpr std::array kResidues = {1e-3, 1e-3, 0.01, 0.05, 0.1};
  return kResidues.at(std::min<std::size_t>(differing, kResidues.size() - 1));
}

}  // namespace

Goal goal_of(const Segment& segment, const Ruler& ruler, double noise) {
  Goal goal = {[&](const Values& run) { return ruler.distance(run); },
               [&](const Values& run) { return ruler.between(segment.plain(), run); },
               ruler.distance(segment.plain())};
  const bool has_floats = std::ranges::any_of(ruler.theirs(), [](const auto& entry) {
    return formats::is_float(entry.second.tensor().type());
  });
  if (std::isinf(goal.gap)) {
    // Where a NaN or a shape differs, the gap is no measure of how close a replay must come.
    goal.enough = has_floats ? 10 * kExactDistance : 0;
    return goal;
  }
  // The right replay still leaves what rounding does. Chance halves the distance of a few numbers,
  // but hardly changes that of many.
  constexpr std::int64_t kManyNumbers = 64;
  const double beyond_chance = ruler.differing() < kManyNumbers ? 0.3 : 0.7;
  goal.enough = std::max(has_floats ? allowed_residue(ruler.differing()) * goal.gap : 0,
                         std::min(kFlipNoiseFactor * noise, beyond_chance * goal.gap));
  return goal;
}

Faults Trial::faults() const {
  Faults faults;
  for (const Site* site : sites) {
    faults.nodes.push_back({replay->run, site});
  }
  return faults;
}

Search::Search(const Segment& segment, std::span<const Replay> replays, Goal goal)
    : segment_(segment), goal_(std::move(goal)) {
  // A replay that does nothing, and so lists every site.
  const Replay anywhere = {.run = [&](const Site& site, const ValueList& operands) {
    return site.is("Constant") ? std::nullopt
                               : std::optional(segment.calculator().run(site, operands));
  }};
  std::vector<const Site*> all_sites;
  std::vector<Trial> candidates;
  bool is_too_weak = false;
  for (const Replay& replay : replays) {
    if (is_exact() || (replay.is_partial && is_too_weak)) {
      continue;
    }
    if (replay.cause == Cause::kTransposedLayout) {
      // No runtime gets the layout wrong at every node.
      all_sites = all_sites.empty() ? try_everywhere(anywhere).sites : all_sites;
      candidates.push_back({&replay, all_sites});
      continue;
    }
    const Trial& trial = broad_.emplace_back(try_everywhere(replay));
    offer(trial);
    // If all nodes together do far too little, so do any of them.
    const bool is_weak =
        trial.sites.empty() || (trial.movement < goal_.gap / 4 && std::isfinite(goal_.gap));
    is_too_weak = replay.is_partial ? is_too_weak : is_weak;
    if (!is_weak && (trial.sites.size() > 1 || std::isinf(trial.distance))) {
      candidates.push_back(trial);
    }
  }
  for (const Trial& trial : candidates) {
    // A runtime has integer kernels for some nodes and not for others.
    if (trial.replay->cause == Cause::kInt8Saturation && !is_exact()) {
      leave_out_nodes(trial);
    }
  }
  // Other causes are tried in place of a fit only while that is not exact.
  const bool is_settled =
      is_exact() || (best_.replay != nullptr && best_.replay->cause == Cause::kInt8Saturation);
  std::erase_if(candidates, [&](const Trial& x) { return is_settled && x.replay != best_.replay; });
  try_single_nodes(candidates);
}

bool Search::is_exact() const {
  return best_.replay != nullptr && best_.distance <= kExactDistance;
}

Trial Search::try_everywhere(const Replay& replay) const {
  Trial trial = {&replay};
  const auto note_and_run = [&](const Site& site, const ValueList& operands) {
    std::optional<ValueList> results;
    try {
      results = replay.run(site, operands);
    } catch (const Error&) {
      return results;
    }
    if (results && std::ranges::count(trial.sites, &site) == 0) {
      trial.sites.push_back(&site);
    }
    return results;
  };
  const Values run = segment_.run({.nodes = {{note_and_run}}});
  trial.distance = trial.sites.empty() ? goal_.gap : goal_.distance(run);
  trial.movement = trial.sites.empty() ? 0 : goal_.movement(run);
  return trial;
}

Trial Search::try_at(const Replay& replay, std::vector<const Site*> sites) const {
  Trial trial = {&replay, std::move(sites)};
  trial.distance = goal_.distance(segment_.run(trial.faults()));
  return trial;
}

/// A later trial must be much closer than an earlier one, or as close with fewer nodes.
void Search::offer(const Trial& trial) {
  if (trial.sites.empty() || trial.distance > goal_.enough) {
    return;
  }
  const bool is_simpler = trial.sites.size() < best_.sites.size() &&
                          trial.distance <= std::max(best_.distance, kExactDistance);
  if (best_.replay == nullptr || is_simpler ||
      (!is_exact() && trial.distance < best_.distance / 2)) {
    best_ = trial;
  }
}

void Search::leave_out_nodes(Trial trial) {
  const Budget budget(segment_.calculator(), kSearchGigabytes);
  // Rounding moves the distance by a few percent in any case.
  constexpr double kClearGain = 0.85;
  for (std::size_t place = trial.sites.size();
       place-- > 0 && trial.sites.size() > 1 && !budget.is_spent() && !is_exact();) {
    std::vector<const Site*> fewer = trial.sites;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(place));
    if (Trial next = try_at(*trial.replay, std::move(fewer));
        next.distance < kClearGain * trial.distance || next.distance == trial.distance) {
      trial = std::move(next);
      offer(trial);
    }
  }
}

void Search::try_single_nodes(const std::vector<Trial>& candidates) {
  const Budget budget(segment_.calculator(), kSearchGigabytes);
  std::size_t most = 0;
  for (const Trial& candidate : candidates) {
    most = std::max(most, candidate.sites.size());
  }
  // From both ends inwards, since data is most often mishandled on its way in or out.
  for (std::size_t turn = 0; turn < most; ++turn) {
    for (const auto& [replay, sites, distance, movement] : candidates) {
      if (is_exact() && best_.sites.size() == 1) {
        return;
      }
      if (turn < sites.size() && turn > 1 && budget.is_spent()) {
        was_cut_short_ = true;
        return;
      }
      if (turn < sites.size()) {
        offer(try_at(*replay, {sites[turn % 2 == 0 ? turn / 2 : sites.size() - 1 - turn / 2]}));
      }
    }
  }
}

std::vector<Finding> Search::findings() const {
  if (best_.replay == nullptr) {
    return {};
  }
  const Replay& replay = *best_.replay;
  const std::string evidence = "The other side's numbers come out if ";
  const bool is_a_mode = replay.cause == Cause::kReducedPrecision;
  if (is_a_mode && best_.sites.size() > 1) {
    Finding finding = make_finding(
        *best_.sites.back(), replay.cause,
        message("{}each of {} nodes up to this one {}.", evidence, best_.sites.size(), replay.how));
    finding.faults = best_.faults();
    return {finding};
  }
  // The first call of each node at which the replay changes its results.
  std::map<const Site*, Reproducer> calls;
  const auto note_call = [&](const Site& site, const ValueList& operands) {
    std::optional<ValueList> results = replay.run(site, operands);
    if (results && !calls.contains(&site)) {
      Reproducer call = reproducer_of(site, operands, segment_.calculator());
      if (!std::ranges::all_of(call.outputs, [&](const NamedValue& output) {
            return std::ranges::any_of(*results, std::bind_front(have_same_bits, output.value));
          })) {
        calls[&site] = std::move(call);
      }
    }
    return results;
  };
  Faults noting;
  for (const Site* site : best_.sites) {
    noting.nodes.push_back({note_call, site});
  }
  segment_.run(noting);
  std::vector<Finding> findings;
  for (const Site* site : best_.sites) {
    if (calls.contains(site)) {
      findings.push_back(
          make_finding(*site, replay.cause, evidence + "this node " + replay.how + "."));
      findings.back().reproducer = calls.at(site);
      findings.back().faults.nodes.push_back({replay.run, site});
    }
  }
  return findings;
}

}  // namespace samebit::diagnose
