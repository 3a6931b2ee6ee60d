// Decision trees in the one form that TreeEnsemble, TreeEnsembleClassifier and
// TreeEnsembleRegressor all run, and the readers of ONNX's two encodings of them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/core/setup.h"

namespace samebit::ops {

/// Once a reader has returned one, every index in it is in range and every walk ends at a leaf.
struct Forest {
  /// In the order of TreeEnsemble's codes.
  enum class Aggregate : std::uint8_t { kAverage, kSum, kMin, kMax };

  /// How a feature compares with a threshold. A member of a set is equal, and any other is below.
  enum Outcome : std::uint8_t { kEqual, kBelow, kAbove, kNan };

  /// The index of a branch, or, if negative, -1 minus the index of a leaf.
  using Link = std::int32_t;

  struct Branch {
    /// Never NaN. For kMember, an index into `sets`.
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
  bool is_plain = true;

  /// Combines the votes of the leaves that each of some rows reaches, in the order of the trees. A
  /// target without a vote gets 0. Rows of `input` and `scores` cover `features_used` and
  /// `targets_used`.
  void score(const Tensor& input, std::int64_t first_row, std::int64_t rows, Aggregate aggregate,
             std::span<double> scores) const;

  /// They change no sum, since that starts at +0.
  void drop_zero_votes();

  /// Leaves each leaf at most the vote that the model lists first.
  void keep_first_votes();
};

/// TreeEnsemble's encoding, which lists branches and leaves apart and links them by position.
Forest read_forest_by_position(Setup& setup);

/// The older encoding, which links nodes by tree id and node id. The attributes of the votes start
/// with `vote_prefix`.
Forest read_forest_by_id(Setup& setup, std::string_view vote_prefix);

}  // namespace samebit::ops
