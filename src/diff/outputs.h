// Judges a model's outputs in the user's terms: a tolerance, and the top class.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "diff/compare.h"
#include "diff/gap.h"
#include "formats/data/test_case.h"

namespace samebit::diagnose {

using formats::StatedTolerance;

struct TopChange {
  std::int64_t row = 0;
  std::string ours;
  std::string theirs;
};

struct OutputEffect {
  /// The graph's output, and its name or that of the part of it that is judged.
  ValueId output = kNoValue;
  std::string name;
  std::size_t sample = 0;
  Gap gap;
  Tolerance tolerance;
  /// How many elements differ by more than the tolerance.
  std::int64_t beyond = 0;
  /// The rows along the last axis whose largest element is another, near ties included.
  std::int64_t changed_tops = 0;
  /// Of those, the ones that count: the output may be scores, and it was no near tie.
  std::vector<TopChange> changes;
  /// Whether the graph shows that it holds classes or their scores.
  bool has_classes = false;
  /// It depends on random numbers, so that no two runtimes can be expected to agree.
  bool is_random = false;

  bool agrees() const { return is_random || (beyond == 0 && changes.empty()); }
};

/// Judges the outputs that both runs have. Defaults fill what is not stated.
std::vector<OutputEffect> judge_outputs(const Graph& graph, const Values& ours,
                                        const Values& theirs, const StatedTolerance& stated);

bool all_agree(const std::vector<OutputEffect>& outputs);

/// Whether one of these nodes, or a node inside it, draws random numbers.
bool draws_random_numbers(const Graph& graph, std::span<const NodeId> nodes);

}  // namespace samebit::diagnose
