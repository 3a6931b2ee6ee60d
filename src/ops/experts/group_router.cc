// com.microsoft's MoEGroupRouter, which lets a token choose only among the experts of its best
// groups, and writes the scores with which MoE then makes that choice.

#include <algorithm>
#include <vector>

#include "numerics/math.h"
#include "numerics/sum.h"
#include "ops/core/arguments.h"
#include "ops/core/expansion.h"
#include "ops/core/registry.h"
#include "ops/reduce/ranking.h"

namespace samebit::ops {
namespace {

/// Its inputs are the experts' shares and the scores by which they are chosen, as (token, expert).
class ChooseInGroups : public Operator {
 public:
  explicit ChooseInGroups(Setup& setup)
      : groups_(setup.integer_within("n_group", {.least = 1}, 1)),
        chosen_groups_(setup.integer_within("topk_group", {1, groups_}, 1)),
        summed_(setup.integer_within("group_topk", {.least = 1}, 2)),
        choices_(setup.integer_within("top_k", {.least = 1})),
        unchosen_(setup.real("router_sentinel", -10000)) {
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& shares = shapes.input(0);
    expect_shape(shapes, 1, shares, "the biased scores");
    if (shares[1] % groups_ != 0 || shares[1] / groups_ * chosen_groups_ < choices_) {
      fail(ErrorCode::kRunFailed,
           "{} experts do not make {} equal groups, of which {} have {} experts to choose",
           shares[1], groups_, chosen_groups_, choices_);
    }
    shapes.set_output(0, shares);
  }

  void run(Context& context) const override {
    constexpr float kLeastShare = 1e-20F;
    const std::int64_t experts = context.input(0).shape()[1];
    const std::span<const float> shares = context.input(0).elements<float>();
    const std::span<float> output = context.output(0).elements<float>();
    stoppable_fill(output.data(), std::ssize(output), unchosen_);
    for (const std::int64_t token : stoppable(context.input(0).shape()[0], 300 + 20 * experts)) {
      const std::int64_t first = token * experts;
      for (const std::int64_t expert :
           choose(context.input(1).elements<float>().subspan(first, experts))) {
        output[first + expert] =
            numerics::log(numerics::maximum(shares[first + expert], kLeastShare));
      }
    }
  }

 private:
  Ints choose(std::span<const float> scores) const {
    const std::int64_t size = std::ssize(scores) / groups_;
    std::vector<float> totals;
    for (const std::int64_t group : stoppable(groups_, 100 + size)) {
      const std::span<const float> members = scores.subspan(group * size, size);
      const Ints best = best_indices(members, summed_);
      totals.push_back(numerics::sum<float>(
          std::ssize(best), [&](std::int64_t rank) { return members[best[rank]]; }));
    }
    Ints groups = best_indices(totals, chosen_groups_);
    std::ranges::sort(groups);
    const auto expert_of = [&](std::int64_t candidate) {
      return groups[candidate / size] * size + candidate % size;
    };
    std::vector<float> candidates;
    for (const std::int64_t candidate : stoppable(chosen_groups_ * size, 10)) {
      candidates.push_back(scores[expert_of(candidate)]);
    }
    Ints chosen = best_indices(candidates, choices_);
    std::ranges::transform(chosen, chosen.begin(), expert_of);
    return chosen;
  }

  std::int64_t groups_;
  std::int64_t chosen_groups_;
  std::int64_t summed_;
  std::int64_t choices_;
  float unchosen_;
};

void expand_group_router(Expansion& parts) {
  enum Input : std::size_t { kLogits, kBias, kProjection };
  Setup& setup = parts.setup();
  setup.expect_inputs(2, 3);
  const ElementType type = setup.input(kLogits, kNarrowFloatTypes);
  setup.input(kBias, {ElementType::kFloat32});
  setup.optional_input(kProjection, {type});
  setup.set_output(0, type);
  setup.set_output(1, ElementType::kFloat32);
  setup.set_output(2, ElementType::kFloat32);
  ValueId logits = parts.add("Flatten", {parts.input(kLogits)}, {{"axis", -1}});
  if (setup.has_input(kProjection)) {
    logits = parts.add("Gemm", {logits, parts.input(kProjection)}, {{"transB", 1}});
  }
  const ValueId shares = parts.add("Sigmoid", {logits});
  const ValueId scores = parts.add("Add", {shares, parts.input(kBias)});
  const ValueId chosen = parts.add_own<ChooseInGroups>(
      "ChooseInGroups", {shares, scores},
      parts.pass_on({"n_group", "topk_group", "group_topk", "top_k", "router_sentinel"}));
  parts.set_results({chosen, scores, shares});
}

}  // namespace

void register_group_router(Registry& registry) {
  registry.add("com.microsoft.MoEGroupRouter", expand_group_router);
}

}  // namespace samebit::ops
