// Searches a segment for the replay, and the nodes, that best give the other side's numbers.
#pragma once

#include <functional>
#include <vector>

#include "diff/causes/replays.h"
#include "diff/judge/segment.h"

namespace samebit::diagnose {

/// A difference is rounding if it is at most this many times the noise of a run in which rounding
/// flips something. Such noise varies little from one runtime to the next.
inline constexpr double kFlipNoiseFactor = 3;

/// What a search aims at, and when it has arrived.
struct Goal {
  /// How far a run is from the other side, and how far from samebit's own.
  std::function<double(const Values&)> distance;
  std::function<double(const Values&)> movement;
  /// The distance of samebit's own run.
  double gap = 0;
  /// A run at no more than this distance explains the difference.
  double enough = 0;
};

/// The segment and the ruler must outlive the result. `noise` is that of the segment, by that
/// ruler.
Goal goal_of(const Segment& segment, const Ruler& ruler, double noise);

/// A replay at some nodes, and what came of it.
struct Trial {
  const Replay* replay = nullptr;
  std::vector<const Site*> sites;
  double distance = 0;
  double movement = 0;

  Faults faults() const;
};

class Search {
 public:
  /// Tries each replay at all nodes together, and then at one node after another.
  Search(const Segment& segment, std::span<const Replay> replays, Goal goal);

  /// A finding for each node of the best trial. None unless that comes close enough.
  std::vector<Finding> findings() const;
  /// The segment's tensors in that trial.
  Values best_run() const { return segment_.run(best_.faults()); }
  /// The trials at all nodes together.
  const std::vector<Trial>& broad_trials() const { return broad_; }
  /// Whether some nodes were never tried on their own, since that would take too long.
  bool was_cut_short() const { return was_cut_short_; }

 private:
  Trial try_everywhere(const Replay& replay) const;
  Trial try_at(const Replay& replay, std::vector<const Site*> sites) const;
  void offer(const Trial& trial);
  void leave_out_nodes(Trial trial);
  void try_single_nodes(const std::vector<Trial>& candidates);
  bool is_exact() const;

  const Segment& segment_;
  Goal goal_;
  std::vector<Trial> broad_;
  Trial best_;
  bool was_cut_short_ = false;
};

}  // namespace samebit::diagnose
