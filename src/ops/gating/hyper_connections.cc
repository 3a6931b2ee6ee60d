// com.microsoft's operators for models whose residual stream has several branches. Each stands for
// a few standard nodes, and has their bits.

#include "ops/core/registry.h"
#include "ops/gating/branches.h"

namespace samebit::ops {
namespace {

void expand_branchwise_normalization(Expansion& parts) {
  Setup& setup = parts.setup();
  setup.expect_inputs(1, 2);
  setup.set_output(0, setup.input(0, kNarrowFloatTypes));
  setup.optional_input(1, kNarrowFloatTypes);
  const ValueId branches = split_branches(parts, parts.input(0));
  const ValueId weights = setup.has_input(1) ? fit_norm_weights(parts, parts.input(1), branches)
                                             : parts.scalar(1, parts.input(0));
  reshape_like(parts, normalise_runs(parts, branches, weights), parts.input(0));
}

void expand_pre_mix(Expansion& parts) {
  Setup& setup = parts.setup();
  setup.expect_inputs(2);
  setup.set_output(0, setup.input(0, kNarrowFloatTypes));
  setup.input(1, kNarrowFloatTypes);
  const ValueId branches = split_branches(parts, parts.input(0));
  const ValueId gated =
      parts.add("Mul", {branches, fit_to_branches(parts, parts.input(1), branches, "pre_mix")});
  parts.add("Mul", {sum_along(parts, gated, -2, false),
                    parts.scalar(setup.real("reduction_scale", 1), parts.input(0))});
}

void expand_post_mix(Expansion& parts) {
  enum Input : std::size_t { kStreams, kBlock, kGates, kMixture };
  Setup& setup = parts.setup();
  setup.expect_inputs(3, 4);
  setup.set_output(0, setup.input(kBlock, {setup.input(kStreams, kNarrowFloatTypes)}));
  setup.optional_input(kMixture, {setup.input(kGates, kNarrowFloatTypes)});
  const ValueId branches = split_branches(parts, parts.input(kStreams));
  const ValueId gates = fit_to_branches(parts, parts.input(kGates), branches, "post_mix");
  const ValueId mixed =
      setup.has_input(kMixture)
          ? parts.add("MatMul", {parts.move_axis(parts.input(kMixture), -1, -2), branches})
          : branches;
  const ValueId added = parts.add("Mul", {gates, add_axis(parts, parts.input(kBlock), -2)});
  reshape_like(parts, parts.add("Add", {mixed, added}), parts.input(kStreams));
}

}  // namespace

void register_hyper_connections(Registry& registry) {
  registry.add("com.microsoft.BranchwiseRMSNorm", expand_branchwise_normalization);
  registry.add("com.microsoft.HyperConnectionPreMix", expand_pre_mix);
  registry.add("com.microsoft.HyperConnectionPostMix", expand_post_mix);
}

}  // namespace samebit::ops
