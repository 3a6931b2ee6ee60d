// Finds why the other side's result of one segment differs from samebit's.
#pragma once

#include <string>
#include <vector>

#include "diff/judge/search.h"
#include "diff/sides/runtime.h"

namespace samebit::diagnose {

/// A tensor of the segment's last node that differs by more than plain rounding.
struct Difference {
  const Segment& segment;
  std::string name;
  Value ours;
  Value theirs;
};

/// No finding if it is rounding after all. `runtime` may be null.
std::vector<Finding> explain(const Difference& difference, std::span<const Replay> replays,
                             const OtherRuntime* runtime);

}  // namespace samebit::diagnose
