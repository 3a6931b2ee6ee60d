// com.microsoft's small gates, each of which stands for a few standard nodes and has their bits.

#include "ops/core/registry.h"
#include "ops/gating/branches.h"

namespace samebit::ops {
namespace {

void expand_linear_attention_gate(Expansion& parts) {
  enum Input : std::size_t { kDecay, kBias, kScale, kRate };
  Setup& setup = parts.setup();
  setup.expect_inputs(3, 4);
  const ElementType type = setup.input(kDecay, kNarrowFloatTypes);
  setup.optional_inputs({kBias, kScale}, {ElementType::kFloat32});
  setup.optional_input(kRate, {type});
  if (setup.has_output(1) && !setup.has_input(kRate)) {
    fail(ErrorCode::kInvalidModel, "the output beta needs the input b");
  }
  setup.set_output(0, type);
  setup.set_output(1, type);
  const ValueId biased = parts.add("Add", {parts.input(kDecay), parts.input(kBias)});
  const ValueId decay = parts.add("Mul", {parts.input(kScale), parts.add("Softplus", {biased})});
  parts.set_results(
      {decay, setup.has_output(1) ? parts.add("Sigmoid", {parts.input(kRate)}) : kNoValue});
}

void expand_gated_normalization(Expansion& parts) {
  enum Input : std::size_t { kInput, kScale, kGate };
  enum class Activation : std::uint8_t { kSilu, kSwish, kSigmoid };
  Setup& setup = parts.setup();
  setup.expect_inputs(3);
  setup.set_output(0, setup.common_type(kNarrowFloatTypes));
  const ValueId runs = split_into_runs(parts, parts.input(kInput), parts.input(kScale));
  const ValueId normal =
      reshape_like(parts, normalise_runs(parts, runs, parts.input(kScale)), parts.input(kInput));
  ValueId gate = parts.add("Sigmoid", {parts.input(kGate)});
  if (setup.choice<Activation>("activation", {"silu", "swish", "sigmoid"}) !=
      Activation::kSigmoid) {
    gate = parts.add("Mul", {parts.input(kGate), gate});
  }
  parts.add("Mul", {normal, gate});
}

void expand_gated_add(Expansion& parts) {
  enum Input : std::size_t { kInput, kGated, kGate, kProjection };
  Setup& setup = parts.setup();
  setup.expect_inputs(3, 4);
  setup.set_output(0, setup.common_type(kNarrowFloatTypes));
  ValueId gate = parts.input(kGate);
  if (setup.has_input(kProjection)) {
    gate = parts.add("Sigmoid", {parts.add("MatMul", {gate, parts.input(kProjection)})});
  }
  parts.add("Add", {parts.input(kInput), parts.add("Mul", {parts.input(kGated), gate})});
}

void expand_scaled_silu(Expansion& parts) {
  Setup& setup = parts.setup();
  setup.expect_inputs(1, 2);
  setup.set_output(0, setup.input(0, kNarrowFloatTypes));
  setup.optional_input(1, kNarrowFloatTypes);
  const float alpha = setup.real("alpha", 1);
  const ValueId scale =
      setup.has_input(1) ? parts.add("Reshape", {parts.input(1),
                                                 parts.constant(Tensor::of<std::int64_t>({0}, {}))})
                         : parts.scalar(alpha, parts.input(0));
  const ValueId scaled = parts.add("Mul", {parts.input(0), scale});
  parts.add("Mul", {scaled, parts.add("Sigmoid", {scaled})});
}

void expand_engram_gate(Expansion& parts) {
  enum Input : std::size_t { kKey, kQuery, kValue, kKeyScale, kQueryScale, kResultScale };
  constexpr float kLeastAgreement = 1e-6F;
  Setup& setup = parts.setup();
  setup.expect_inputs(5, 6);
  const ElementType type = setup.common_type(kNarrowFloatTypes);
  if (setup.has_output(1) && !setup.has_input(kResultScale)) {
    fail(ErrorCode::kInvalidModel, "the output gated_value_normed needs the input conv_norm_scale");
  }
  setup.set_output(0, type);
  setup.set_output(1, type);
  const ValueId key = parts.input(kKey);
  const ValueId products =
      parts.add("Mul", {normalise_runs(parts, key, parts.input(kKeyScale)),
                        normalise_runs(parts, parts.input(kQuery), parts.input(kQueryScale))});
  const ValueId size = parts.add("Cast", {parts.add("Shape", {key}, {{"start", -1}})},
                                 {{"to", static_cast<std::int64_t>(ElementType::kFloat32)}});
  const ValueId agreement =
      parts.add("Div", {sum_along(parts, products, -1, true), parts.add("Sqrt", {size})});
  const ValueId magnitude =
      parts.add("Max", {parts.add("Abs", {agreement}), parts.scalar(kLeastAgreement, key)});
  const ValueId root =
      parts.add("Mul", {parts.add("Sign", {agreement}), parts.add("Sqrt", {magnitude})});
  const ValueId gated =
      parts.add("Mul", {parts.add("Sigmoid", {root}), add_axis(parts, parts.input(kValue), -2)});
  parts.set_results({gated, setup.has_output(1)
                                ? normalise_runs(parts, gated, parts.input(kResultScale))
                                : kNoValue});
}

}  // namespace

void register_gates(Registry& registry) {
  registry.add("com.microsoft.LinearAttentionGate", expand_linear_attention_gate);
  registry.add("com.microsoft.GatedRMSNorm", expand_gated_normalization);
  registry.add("com.microsoft.GatedAdd", expand_gated_add);
  registry.add("com.microsoft.ScaledSiLU", expand_scaled_silu);
  registry.add("com.microsoft.EngramGate", expand_engram_gate);
}

}  // namespace samebit::ops
