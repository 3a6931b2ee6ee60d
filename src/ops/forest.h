// Decision trees in the one form that TreeEnsemble, TreeEnsembleClassifier and
// TreeEnsembleRegressor all run, and the readers of ONNX's two encodings of them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/setup.h"

namespace samebit::ops {

/// Once a reader has returned one, every index in it is in range and every walk ends at a leaf.
struct Forest {
  /// These two are in the order of TreeEnsemble's codes.
  enum class Aggregate : std::uint8_t { kAverage, kSum, kMin, kMax };
  enum class Test : std::uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember };

  /// The index of a branch, or, if negative, -1 minus the index of a leaf.
  using Link = std::int32_t;

  struct Branch {
    /// For kMember, an index into `sets`.
    double threshold;
    std::int32_t feature;
    /// Where to go if the test fails, and if it holds.
    std::array<Link, 2> next;
    Test test;
    bool holds_for_nan;
  };

  struct Vote {
    std::int64_t target;
    double weight;
  };

  std::vector<Link> roots;
  std::vector<Branch> branches;
  /// Each is sorted.
  std::vector<std::vector<double>> sets;
  /// Leaf i has the votes from `leaf_starts[i]` up to `leaf_starts[i + 1]`.
  std::vector<std::size_t> leaf_starts;
  std::vector<Vote> votes;
  /// One more than the highest feature that a branch tests, and than the highest target.
  std::int64_t features_used = 0;
  std::int64_t targets_used = 0;

  /// Combines the votes of the leaves that a row reaches, in the order of the trees. A target
  /// without a vote gets 0. The spans cover `features_used` and `targets_used`.
  void score(std::span<const double> features, Aggregate aggregate, std::span<double> scores) const;
};

/// TreeEnsemble's encoding, which lists branches and leaves apart and links them by position.
Forest read_forest_by_position(Setup& setup);

/// The older encoding, which links nodes by tree id and node id. The attributes of the votes start
/// with `vote_prefix`.
Forest read_forest_by_id(Setup& setup, std::string_view vote_prefix);

}  // namespace samebit::ops
