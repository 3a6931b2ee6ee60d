// The driver of matrix products and convolutions, whether of floats or of bytes. It cuts the result
// into regions that fit the cache, shares them among threads, and reports each when it is stored,
// so that the step's tail can pass over it while it is still in that cache.
#pragma once

#include <algorithm>

#include "base/function_ref.h"
#include "base/memory.h"
#include "base/thread_team.h"
#include "fuse/layout.h"

namespace samebit::cpu {

/// Cuts a length into nearly equal pieces that start at multiples of `unit`.
struct Cuts {
  Index length;
  Index unit;
  Index count;

  Index units() const { return divide_rounding_up(length, unit); }
  Index start(Index piece) const { return std::min(length, units() * piece / count * unit); }
  Index longest() const { return std::min(length, divide_rounding_up(units(), count) * unit); }
};

/// The regions of a result that has `groups` sets of columns side by side.
struct RegionGrid {
  Cuts rows;
  /// Within one group.
  Cuts columns;
  Index groups = 1;
  /// A rough time for one thread, from which to judge how many are worth using.
  double nanoseconds = 0;
  /// Regions follow each other down the rows, instead of across the columns.
  bool goes_down = false;

  Index count() const { return rows.count * groups * columns.count; }
  Region at(Index index) const;

  /// Chooses the direction, and cuts finer along it, so that `team` threads get even shares and
  /// little data in common. `depth` is the product's.
  void share_among(Index team, Index depth);
};

using RegionSink = FunctionRef<void(const Region&)>;
inline constexpr auto kIgnoreRegion = [](const Region&) {};

/// `make_kernel(worker)` gives a function that computes and stores one region. One such function
/// serves a range of neighbouring regions, and so may keep what they share. Without `threads`, all
/// is done on the calling thread as worker 0.
template <class MakeKernel>
void compute_regions(const RegionGrid& grid, ThreadTeam* threads, const MakeKernel& make_kernel,
                     RegionSink finished) {
  const auto compute = [&](Index begin, Index end, int worker) {
    auto kernel = make_kernel(worker);
    for (Index index = begin; index < end; ++index) {
      const Region region = grid.at(index);
      kernel(region);
      finished(region);
    }
  };
  if (threads == nullptr) {
    compute(0, grid.count(), 0);
  } else {
    threads->for_ranges(grid.count(), grid.nanoseconds / static_cast<double>(grid.count()),
                        compute);
  }
}

}  // namespace samebit::cpu
