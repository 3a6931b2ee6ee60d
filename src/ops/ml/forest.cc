// One walk down a tree is a chain of loads that wait for each other, with turns that no CPU can
// predict. So many walks, of several rows or trees, each take one step in turn, without branching.

#include "ops/ml/forest.h"

#include <algorithm>
#include <utility>

#include "base/stoppable.h"
#include "numerics/arithmetic.h"
#include "ops/ml/predictor.h"

namespace samebit::ops {
namespace {

using Aggregate = Forest::Aggregate;
using Branch = Forest::Branch;
using Link = Forest::Link;

constexpr std::size_t kWalksAtOnce = 256;

bool holds(const Forest& forest, const Branch& branch, double value) {
  int outcome = (value >= branch.threshold ? 0 : Forest::kBelow) |
                (value <= branch.threshold ? 0 : Forest::kAbove);
  if (branch.tests_membership && outcome != Forest::kNan) {
    const std::vector<double>& set = forest.sets[static_cast<std::size_t>(branch.threshold)];
    outcome = std::ranges::binary_search(set, value) ? Forest::kEqual : Forest::kBelow;
  }
  return ((branch.outcomes >> outcome) & 1) != 0;
}

struct Walk {
  Link link;
  std::int32_t row;
};

/// Takes each walk to its leaf.
template <class T, class Holds>
void descend(const Branch* branches, const T* features, std::int64_t width, std::span<Walk> walks,
             const Holds& holds_at) {
  std::array<Walk*, kWalksAtOnce> unfinished;
  std::size_t count = 0;
  const auto keep_unless_finished = [&](Walk* walk) {
    unfinished[count] = walk;
    count += walk->link >= 0 ? 1 : 0;
  };
  for (Walk& walk : walks) {
    keep_unless_finished(&walk);
  }
  while (count > 0) {
    const std::span stepping(unfinished.data(), std::exchange(count, 0));
    for (Walk* walk : stepping) {
      const Branch& branch = branches[walk->link];
      const auto value = static_cast<double>(features[walk->row * width + branch.feature]);
      walk->link = branch.next[holds_at(branch, value) ? 1 : 0];
    }
    std::ranges::for_each(stepping, keep_unless_finished);
  }
}

void descend(const Forest& forest, const Tensor& input, std::int64_t first_row,
             std::span<Walk> walks) {
  const std::int64_t width = input.shape().back();
  dispatch_feature(input.type(), [&]<class T>() {
    const T* features = input.elements<T>().data() + first_row * width;
    if (forest.tests_only_at_most) {
      descend(forest.branches.data(), features, width, walks,
              [](const Branch& branch, double value) { return value <= branch.threshold; });
    } else {
      descend(forest.branches.data(), features, width, walks,
              [&](const Branch& branch, double value) { return holds(forest, branch, value); });
    }
  });
}

/// Calls `count(row, vote)` for the votes of each row in their order. All rows pass one tree before
/// the next, which is then in the cache.
template <class Count>
void for_each_vote(const Forest& forest, const Tensor& input, std::int64_t first_row,
                   std::int64_t rows, const Count& count) {
  std::array<Walk, kWalksAtOnce> room;
  std::size_t tree = 0;
  std::int32_t row = 0;
  while (tree < forest.roots.size()) {
    check_stop();
    std::size_t size = 0;
    while (size < room.size() && tree < forest.roots.size()) {
      room[size++] = {forest.roots[tree], row};
      if (++row == rows) {
        row = 0;
        ++tree;
      }
    }
    const std::span walks(room.data(), size);
    descend(forest, input, first_row, walks);
    for (const Walk& walk : walks) {
      const std::size_t leaf = -1 - walk.link;
      for (std::size_t vote = forest.leaf_starts[leaf]; vote < forest.leaf_starts[leaf + 1];
           ++vote) {
        count(walk.row, forest.votes[vote]);
      }
    }
  }
}

void keep_votes(Forest& forest, bool (*keeps)(const Forest::Vote& vote, bool is_first_of_leaf)) {
  std::size_t kept = 0;
  std::size_t index = 0;
  for (std::size_t& start : forest.leaf_starts) {
    for (const std::size_t first = index; index < start; ++index) {
      if (keeps(forest.votes[index], index == first)) {
        forest.votes[kept++] = forest.votes[index];
      }
    }
    start = kept;
  }
  forest.votes.resize(kept);
  forest.votes.shrink_to_fit();
}

}  // namespace

void Forest::score(const Tensor& input, std::int64_t first_row, std::int64_t rows,
                   Aggregate aggregate, std::span<double> scores) const {
  const std::int64_t targets = std::ssize(scores) / rows;
  std::ranges::fill(scores, 0);
  if (aggregate == Aggregate::kMin || aggregate == Aggregate::kMax) {
    std::vector<bool> has_vote(scores.size());
    for_each_vote(*this, input, first_row, rows, [&](std::int64_t row, const Vote& vote) {
      const std::int64_t place = row * targets + vote.target;
      const double so_far = has_vote[place] ? scores[place] : vote.weight;
      has_vote[place] = true;
      scores[place] = aggregate == Aggregate::kMin ? numerics::minimum(so_far, vote.weight)
                                                   : numerics::maximum(so_far, vote.weight);
    });
    return;
  }
  for_each_vote(*this, input, first_row, rows, [=](std::int64_t row, const Vote& vote) {
    scores[row * targets + vote.target] += vote.weight;
  });
  if (aggregate == Aggregate::kAverage && !roots.empty()) {
    for (double& total : scores) {
      total /= static_cast<double>(roots.size());
    }
  }
}

void Forest::drop_zero_votes() {
  keep_votes(*this, [](const Vote& vote, bool /*is_first*/) { return vote.weight != 0; });
}

void Forest::keep_first_votes() {
  keep_votes(*this, [](const Vote& /*vote*/, bool is_first) { return is_first; });
}

}  // namespace samebit::ops
