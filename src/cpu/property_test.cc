// The property tests of the cpu back end: seeded models must give the reference back end's bits.
// SAMEBIT_SEEDS sets how many of each family they run. The families are the self-test's, which are
// frozen, and those in this file, which anybody may widen.

#include <algorithm>

#include "base/system.h"
#include "selftest/families/families.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using diagnose::Generator;
using diagnose::Length;

void draw_scaled_gemm(Generator& draw) {
  const Shape output{draw.length(90), draw.length(100)};
  const Length depth = draw.length(40);
  const Attributes attributes{{"alpha", draw.pick({1.0F, 0.3F})},
                              {"beta", draw.pick({0.7F, -1.0F})}};
  const std::vector inputs{draw.operand({output[0], depth}).name, draw.weights({depth, output[1]}),
                           draw.operand(draw.narrower(output)).name};
  draw.finish({draw.sketch().node("Gemm", inputs, attributes), output});
}

/// Some groups have more filters than one region has columns.
void draw_wide_groups(Generator& draw) {
  const Length groups = draw.between(2, 3);
  const Length channels = draw.between(9, 12);
  const Length filters = draw.one_in(3) ? draw.between(510, 540) : draw.between(1, 70);
  const Length length = draw.between(1, filters > 70 ? 12 : 170);
  const std::vector inputs{draw.operand({1, groups * channels, length + 1}).name,
                           draw.weights({groups * filters, channels, 2}),
                           draw.weights({groups * filters})};
  draw.finish(
      {draw.sketch().node("Conv", inputs, {{"group", groups}}), {1, groups * filters, length}});
}

void draw_integer_feed_forward(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape output{draw.length(160), draw.length(150)};
  const Length depth = draw.between(1, 9);
  const std::vector inputs{sketch.input(draw.bits(ElementType::kUInt8, {output[0], depth})),
                           sketch.constant(draw.bits(ElementType::kInt8, {depth, output[1]}))};
  const std::string floats =
      sketch.node("Cast", {sketch.node("MatMulInteger", inputs)}, {{"to", 1}});
  sketch.output(
      draw_activation(draw, {sketch.node("Mul", {floats, draw.scalar(1e-4F)}), output}).name);
}

/// Updates of values that later nodes, views or the caller may still need.
void draw_updates(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Length size = draw.between(1, 6);
  std::vector values{draw.operand({size, size}).name};
  const auto any = [&] {
    return values[draw.one_in(3) ? draw.between(0, std::ssize(values) - 1) : values.size() - 1];
  };
  for (Length count = draw.between(2, 8); count > 0; --count) {
    if (draw.one_in(3)) {
      const std::string op_type = draw.pick({"Neg", "Transpose", "Identity"});
      values.push_back(sketch.node(op_type, {any()}));
      continue;
    }
    Ints rows(size);
    std::ranges::generate(rows, [&] { return draw.between(0, size - 1); });
    const std::vector inputs{any(), sketch.constant(int64s({size, 1}, rows)),
                             draw.one_in(3) ? any() : draw.weights({size, size})};
    values.push_back(sketch.node("ScatterND", inputs, {{"reduction", "add"}}));
  }
  sketch.output(values.back());
  if (const std::string other = any(); other != values.back()) {
    sketch.output(other);
  }
}

/// Draws the weights, scales and zero points of one layer of QMoE, into its list of inputs.
void draw_quantized_layer(Generator& draw, std::size_t layer, const Shape& sizes, Length bits,
                          Length block_size, std::vector<std::string>& inputs) {
  const auto bytes = [&](Shape shape) {
    shape.back() = (shape.back() * bits + 7) / 8;
    return draw.sketch().constant(draw.bits(ElementType::kUInt8, shape));
  };
  Shape scales = sizes.slice(0, 2);
  if (block_size != 0) {
    scales.push_back((sizes[2] + block_size - 1) / block_size);
  }
  inputs[2 + 3 * layer] = bytes(sizes);
  inputs[3 + 3 * layer] = draw.weights(scales);
  inputs[11 + layer] = draw.one_in(2) ? bytes(scales) : "";
}

template <bool kIsQuantized>
void draw_experts(Generator& draw) {
  const Length experts = draw.between(1, 5);
  const bool is_long = draw.one_in(12);
  const Length tokens = is_long ? draw.between(150, 300) : draw.length(12);
  const Length block_size = draw.pick<Length>({0, 16, 32});
  const Length unit = !kIsQuantized ? 1 : (draw.one_in(10) ? 8 : std::max<Length>(block_size, 16));
  const bool has_wide_tokens = draw.one_in(2);
  const auto draw_width = [&](bool may_be_wide) {
    return unit * draw.between(1, (may_be_wide && !is_long ? 320 : 32) / unit);
  };
  const Length hidden = draw_width(has_wide_tokens);
  const Length inner = draw_width(!has_wide_tokens);
  const std::string activation =
      draw.pick({"relu", "gelu", "silu", "identity", "relu2", "swiglu", "swiglu", "geglu"});
  const bool needs_values = activation.ends_with("glu");
  const Length fusion = needs_values ? draw.between(0, 2) : 0;
  const bool has_parallel = needs_values ? fusion == 0 : draw.one_in(3);
  const Length bits = draw.pick<Length>({2, 4, 4, 8});
  Attributes attributes{{"k", draw.between(1, experts)},
                        {"activation_type", activation},
                        {"swiglu_fusion", fusion},
                        {"normalize_routing_weights", draw.between(0, 1)},
                        {"activation_alpha", draw.pick({1.0F, 1.702F})},
                        {"activation_beta", draw.pick({0.0F, 1.0F})},
                        {"swiglu_limit", draw.pick({0.0F, 0.5F, 7.0F})},
                        {"swiglu_limit_after_activation", draw.between(0, 1)}};
  std::vector<std::string> inputs(kIsQuantized ? 15 : 8);
  inputs[0] = draw.operand({tokens, hidden}).name;
  inputs[1] = draw.operand({tokens, experts}).name;
  const bool is_swapped = draw.one_in(10);
  for (std::size_t layer = 0; layer < (has_parallel ? 3U : 2U); ++layer) {
    const Shape sizes = layer == 1 ? Shape{experts, hidden, inner}
                                   : Shape{experts, fusion == 0 ? inner : 2 * inner, hidden};
    if (kIsQuantized) {
      draw_quantized_layer(draw, layer, sizes, bits, block_size, inputs);
    } else {
      inputs[2 + 2 * layer] = draw.weights(is_swapped ? Shape{experts, sizes[2], sizes[1]} : sizes);
    }
    inputs[kIsQuantized ? 4 + 3 * layer : 3 + 2 * layer] =
        draw.one_in(2) ? draw.weights(sizes.slice(0, 2)) : "";
  }
  if (kIsQuantized) {
    inputs[14] = draw.one_in(4) ? draw.operand({tokens, experts}).name : "";
    attributes.set("expert_weight_bits", bits);
    attributes.set("block_size", block_size);
    attributes.set("accuracy_level", draw.pick<Length>({0, 4}));
  }
  draw.finish({draw.sketch().node(kIsQuantized ? "com.microsoft.QMoE" : "com.microsoft.MoE", inputs,
                                  attributes),
               {tokens, hidden}});
}

void output_all(Generator& draw, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    draw.sketch().output(name);
  }
}

template <bool kIsDeltaNet>
void draw_linear_attention(Generator& draw) {
  const Length batch = draw.between(1, 2);
  const bool is_long = draw.one_in(5);
  const Length tokens = is_long ? draw.between(30, 70) : draw.length(4);
  const Length key_heads = draw.between(1, 2);
  const Length heads = key_heads * draw.between(1, 2);
  const Length rows = draw.between(1, !is_long && draw.one_in(8) ? 270 : 12);
  const Length columns = draw.between(1, 140);
  const std::string rule = draw.pick({"gated_delta", "gated_delta", "gated", "delta", "linear"});
  const auto per_token = [&](Length count, Length size) {
    return draw
        .operand(kIsDeltaNet ? Shape{batch, tokens, count, size}
                             : Shape{batch, tokens, count * size})
        .name;
  };
  const auto per_head = [&] { return draw.operand({batch, tokens, heads}).name; };
  const Length query_heads = kIsDeltaNet || draw.one_in(2) ? key_heads : heads * draw.between(1, 3);
  const std::string query = per_token(query_heads, rows);
  const std::string key = per_token(key_heads, rows);
  const std::string value = per_token(heads, columns);
  const Shape state = {batch, heads, kIsDeltaNet ? columns : rows, kIsDeltaNet ? rows : columns};
  const std::string past = draw.one_in(4) ? "" : draw.operand(state).name;
  const std::string decay =
      !rule.starts_with("gated") ? "" : (draw.one_in(3) ? per_token(heads, rows) : per_head());
  const std::string rate = rule.ends_with("delta") ? per_head() : "";
  const std::size_t outputs = draw.one_in(5) ? 1 : 2;
  if (kIsDeltaNet) {
    const Attributes attributes{{"update_rule", rule},
                                {"gate_activation", draw.pick({"none", "softplus", "sigmoid"})},
                                {"beta_activation", draw.pick({"none", "sigmoid"})},
                                {"qk_l2_norm", draw.between(0, 1)}};
    const std::vector<std::string> inputs{
        query, key, value, "", decay, rate, past, draw.weights({heads}), draw.weights({heads})};
    output_all(draw, draw.sketch().node_with_outputs(outputs, "com.microsoft.GatedDeltaNet", inputs,
                                                     attributes));
  } else {
    const Attributes attributes{{"update_rule", rule},
                                {"q_num_heads", query_heads},
                                {"kv_num_heads", heads},
                                {"scale", draw.pick({0.0F, 0.7F})}};
    output_all(draw,
               draw.sketch().node_with_outputs(outputs, "com.microsoft.LinearAttention",
                                               {query, key, value, past, decay, rate}, attributes));
  }
}

void draw_causal_convolution(Generator& draw) {
  const Length batch = draw.between(1, 3);
  const Length channels = draw.one_in(6) ? draw.between(510, 540) : draw.length(70);
  const Length taps = draw.between(1, 5);
  const Length dilation = draw.between(1, 3);
  const bool is_last = draw.one_in(3);
  const auto rows = [&](Length count) {
    return draw.operand(is_last ? Shape{batch, count, channels} : Shape{batch, channels, count})
        .name;
  };
  const std::vector<std::string> inputs{rows(draw.length(20)), draw.weights({channels, 1, taps}),
                                        draw.one_in(2) ? draw.weights({channels}) : "",
                                        draw.one_in(4) ? "" : rows((taps - 1) * dilation)};
  const Attributes attributes{{"activation", draw.pick({"none", "silu"})},
                              {"dilation", dilation},
                              {"channels_last", is_last ? 1 : 0}};
  output_all(draw, draw.sketch().node_with_outputs(2, "com.microsoft.CausalConvWithState", inputs,
                                                   attributes));
}

void draw_lp_normalization(Generator& draw) {
  const Shape shape{draw.between(1, 3), draw.length(20), draw.length(140)};
  const Attributes attributes{{"p", draw.between(1, 2)},
                              {"axis", draw.pick<Length>({-1, -1, -1, 2, 1})}};
  draw.finish(
      {draw.sketch().node("LpNormalization", {draw.operand(shape).name}, attributes), shape});
}

void draw_wide_lp_normalization(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape shape{draw.between(1, 3), draw.length(5), draw.length(40)};
  const std::string x = sketch.node("Cast", {draw.operand(shape).name}, {{"to", 11}});
  const Attributes attributes{{"p", draw.between(1, 2)}, {"axis", draw.between(0, 2)}};
  sketch.output(sketch.node("LpNormalization", {x}, attributes));
}

/// Any axis may lie last in memory, where doubling it needs no pass of its own.
void draw_nearest_resize(Generator& draw) {
  const Shape shape{draw.between(1, 3), draw.between(1, 5), draw.between(1, 9),
                    draw.between(1, 40)};
  std::vector<float> scales(shape.rank());
  std::ranges::generate(scales, [&] { return draw.pick({1.0F, 1.0F, 1.5F, 2.0F, 2.0F, 2.0F}); });
  Sketch& sketch = draw.sketch();
  const std::string x = draw.operand(shape).name;
  sketch.output(sketch.node("Resize", {x, "", sketch.constant(Tensor::of({4}, scales))}));
}

void draw_mel_weights(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const auto whole = [&](Length least, Length most) {
    return sketch.constant(Tensor::of({}, Ints{draw.between(least, most)}));
  };
  const auto real = [&](float number) { return sketch.input(Tensor::of({}, std::vector{number})); };
  // Edges whose ratio is a power of two put corners exactly on bins, where rounding shows.
  const std::vector inputs{whole(0, 300), whole(0, 600), whole(1, 20'000),
                           real(draw.pick({0.0F, -0.0F, 20.0F, 700.0F})),
                           real(draw.pick({700.0F, 4900.0F, 8000.0F, 1e30F}))};
  const Attributes attributes{{"output_datatype", draw.pick<Length>({1, 2, 7, 10, 11})}};
  sketch.output(sketch.node("MelWeightMatrix", inputs, attributes));
}

void draw_logic(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape shape = draw.shape(2, 600);
  const auto truths = [&](const Shape& own) {
    Tensor tensor(ElementType::kBool, own);
    std::ranges::generate(tensor.elements<bool>(), [&] { return draw.one_in(2); });
    return sketch.input(tensor);
  };
  const std::vector inputs{truths(shape), truths(draw.narrower(shape))};
  sketch.output(sketch.node(draw.pick({"And", "Or", "Xor"}), inputs));
}

/// HardSwish between scales and shifts, whose results may have other readers too.
void draw_scaled_gate(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape shape = draw.shape(2, 600);
  std::vector values{draw.operand(shape).name};
  const auto append_some = [&] {
    for (Length count = draw.between(0, 3); count > 0; --count) {
      const std::string op_type = draw.pick({"Mul", "Mul", "Add", "Add", "Max"});
      values.push_back(sketch.node(op_type, {values.back(), draw.weights({})}));
    }
  };
  for (Length gates = draw.between(1, 2); gates > 0; --gates) {
    append_some();
    values.push_back(sketch.node("HardSwish", {values.back()}));
  }
  append_some();
  const std::string other = values[draw.between(0, std::ssize(values) - 1)];
  sketch.output(draw.one_in(2) ? values.back() : sketch.node("Sub", {values.back(), other}));
}

std::vector<diagnose::ModelFamily> all_families() {
  std::vector<diagnose::ModelFamily> families = {
      {"scaled gemm", "gemm", draw_scaled_gemm},
      {"wide groups", "conv", draw_wide_groups},
      {"integer feed forward", "int8 gemm", draw_integer_feed_forward},
      {"nearest resize", "resize", draw_nearest_resize},
      {"mel weights", "definition", draw_mel_weights},
      {"logic", "definition", draw_logic},
      {"scaled gate", "elementwise", draw_scaled_gate},
      {"updates", "definition", draw_updates},
      {"float experts", "experts", draw_experts<false>},
      {"quantized experts", "experts", draw_experts<true>},
      {"linear attention", "linear attention", draw_linear_attention<false>},
      {"gated delta net", "linear attention", draw_linear_attention<true>},
      {"causal convolution", "causal conv", draw_causal_convolution},
      {"wide lp normalization", "definition", draw_wide_lp_normalization},
      {"lp normalization", "lp normalization", draw_lp_normalization},
  };
  std::ranges::copy(diagnose::model_families(), std::back_inserter(families));
  return families;
}

class GeneratedModels : public ::testing::TestWithParam<diagnose::ModelFamily> {};

TEST_P(GeneratedModels, GiveTheReferenceBitsOnEveryTargetAndThreadCount) {
  const int seeds = std::stoi(environment_variable("SAMEBIT_SEEDS").value_or("150"));
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    EXPECT_EQ(error_of([&] { run_everywhere(GetParam().generate(seed), {1, 2, 3}); }), "");
  }
}

TEST_P(GeneratedModels, GiveBackTheWeightsThatTheyHavePacked) {
  constexpr int kSeeds = 30;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Sketch sketch = GetParam().generate(seed);
    std::vector<std::string> names;
    for (const GraphValue& value : sketch.model().graph.values) {
      if (value.constant) {
        names.push_back(value.name);
      }
    }
    const auto weights_on = [&](const SessionOptions& options) {
      return fingerprint(session_for(sketch, options).run(sketch.inputs(), names));
    };
    const std::string expected = weights_on({.backend = "reference", .threads = 1});
    for (const std::string& target : targets()) {
      ASSERT_EQ(weights_on({.target = target, .threads = 1}), expected)
          << target << ", seed " << seed;
    }
  }
}

TEST_P(GeneratedModels, MostlyRunTheKernelThatTheyAreMeantToCheck) {
  constexpr int kSeeds = 20;
  int reached = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Sketch sketch = GetParam().generate(seed);
    Profile profile;
    session_for(sketch, {.threads = 1}).run(sketch.inputs(), {}, {.profile = &profile});
    reached += std::ranges::count(profile, GetParam().kernel, &ProfileEntry::kernel) > 0 ? 1 : 0;
  }
  EXPECT_GE(reached, kSeeds / 2);
}

INSTANTIATE_TEST_SUITE_P(Every, GeneratedModels, ::testing::ValuesIn(all_families()),
                         [](const auto& test) {
                           std::string name(test.param.name);
                           std::ranges::replace(name, ' ', '_');
                           return name;
                         });

}  // namespace
}  // namespace samebit::testing
