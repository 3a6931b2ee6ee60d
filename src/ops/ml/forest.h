// The one representation of decision trees that TreeEnsemble, TreeEnsembleClassifier and
// TreeEnsembleRegressor all run, and the readers of ONNX's two encodings of trees.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/core/setup.h"

namespace samebit::ops {

/// In a Forest that a reader has returned, every index is in range and every walk ends at a leaf.
struct Forest {
  /// In the order of TreeEnsemble's codes.
  enum class Aggregate : std::uint8_t { kAverage, kSum, kMin, kMax };

  /// How a feature compares with a threshold. Against a set, members are kEqual and others kBelow.
  enum Outcome : std::uint8_t { kEqual, kBelow, kAbove, kNan };

  /// The index of a branch, or, if negative, -1 minus the index of a leaf.
  using Link = std::int32_t;

  struct Branch {
    /// Never NaN. If `tests_membership`, an index into `sets`.
    double threshold;
    std::int32_t feature;
    /// Where to go if the test fails, and if it holds.
    std::array<Link, 2> next;
    /// Bit i says whether the test holds for a feature of Outcome i.
    std::uint8_t outcomes;
    bool tests_membership;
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
  /// Whether every test is feature <= threshold, and fails for NaN.
  bool tests_only_at_most = true;

  /// For `rows` rows from `first_row` on, combines the votes of the leaves that the row reaches, in
  /// the order of the trees. A target without a vote gets 0. A row of `input` must have at least
  /// `features_used` elements, and a row of `scores` at least `targets_used`.
  void score(const Tensor& input, std::int64_t first_row, std::int64_t rows, Aggregate aggregate,
             std::span<double> scores) const;

  /// Votes of zero change no sum, since a sum starts at +0.
  void drop_zero_votes();

  /// Drops all of each leaf's votes but the one that the model lists first.
  void keep_first_votes();
};

/// TreeEnsemble's encoding, which lists branches and leaves apart and links them by position.
Forest read_forest_by_position(Setup& setup);

/// The older encoding, which links nodes by tree id and node id. The attributes of the votes start
/// with `vote_prefix`.
Forest read_forest_by_id(Setup& setup, std::string_view vote_prefix);

}  // namespace samebit::ops
