// Products whose operands are not packed beforehand: those in other types than float32, those with
// live weights, and those inside other operators.

#include <algorithm>
#include <array>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

void show_all(Generator& draw, std::size_t count, const std::string& op_type,
              const std::vector<std::string>& inputs, const Attributes& attributes = {}) {
  for (const std::string& name :
       draw.sketch().node_with_outputs(count, op_type, inputs, attributes)) {
    draw.sketch().output(name);
  }
}

/// A factor gives a float64 all its bits, and keeps the special numbers.
std::string draw_typed(Generator& draw, ElementType type, const Shape& shape) {
  Sketch& sketch = draw.sketch();
  if (type == ElementType::kFloat32) {
    return draw.operand(shape).name;
  }
  if (type != ElementType::kFloat64) {
    return sketch.input(draw.bits(type, shape));
  }
  const std::string x = sketch.node("Cast", {draw.operand(shape).name},
                                    {{"to", std::int64_t{static_cast<int>(type)}}});
  return sketch.node("Mul", {x, sketch.constant(Tensor::of<double>({}, {0.7}))});
}

/// Rows, depth and columns.
Shape draw_sizes(Generator& draw) {
  const Length rows = draw.one_in(3) ? draw.between(1, 2) : draw.length(draw.one_in(6) ? 160 : 20);
  const Length depth = draw.length(draw.one_in(3) ? 530 : 20);
  const Length most = std::clamp<Length>(rest_of(kWork / 4, rows * depth), 1, 530);
  return {rows, depth, draw.one_in(6) ? 1 : draw.length(most)};
}

void draw_typed_product(Generator& draw) {
  using enum ElementType;
  const ElementType type = draw.pick({kFloat64, kFloat64, kFloat64, kInt32, kInt64, kUInt32});
  const Shape sizes = draw_sizes(draw);
  const Shape swaps{draw.between(0, 1), draw.between(0, 1)};
  const auto matrix = [&](std::size_t side) {
    return draw_typed(draw, type, {sizes[side + swaps[side]], sizes[side + 1 - swaps[side]]});
  };
  show_all(draw, 1, "Gemm", {matrix(0), matrix(1)}, {{"transA", swaps[0]}, {"transB", swaps[1]}});
  const Shape batch = draw.shape(2, 6);
  const Shape small{draw.between(1, 7), draw.between(1, 9), draw.between(1, 7)};
  const std::array shapes{joined(draw.narrower(batch), {small[0], small[1]}),
                          joined(draw.narrower(batch), {small[1], small[2]})};
  show_all(draw, 1, "MatMul",
           {draw_typed(draw, type, shapes[0]), draw_typed(draw, type, shapes[1])});
}

void draw_thin_product(Generator& draw) {
  const Shape sizes = draw_sizes(draw);
  const Length rows = sizes[2] == 1 ? sizes[0] : std::min<Length>(sizes[0], 12);
  const std::vector inputs{draw.operand({rows, sizes[1]}).name,
                           draw.operand({sizes[1], sizes[2]}).name};
  draw.finish({draw.sketch().node("MatMul", inputs), {rows, sizes[2]}});
}

void draw_distances(Generator& draw) {
  const ElementType type = draw.pick({ElementType::kFloat32, ElementType::kFloat64});
  const Shape sizes = draw_sizes(draw);
  show_all(
      draw, 1, "com.microsoft.CDist",
      {draw_typed(draw, type, {sizes[0], sizes[1]}), draw_typed(draw, type, {sizes[2], sizes[1]})},
      {{"metric", std::string("sqeuclidean")}});
  const Length side = draw.between(1, 22);
  const std::string square = draw_typed(draw, type, {side, side});
  show_all(draw, 1, "Det", {square});
  show_all(draw, 1, "com.microsoft.Inverse", {square});
}

void draw_support_vectors(Generator& draw) {
  const auto reals = [&](Length count) {
    const Tensor numbers = draw.floats({count}).clone();
    return std::vector<float>(numbers.elements<float>().begin(), numbers.elements<float>().end());
  };
  const Length width = draw.between(1, draw.one_in(4) ? 270 : 12);
  const Ints counts{draw.between(1, 9), draw.between(0, 9), draw.between(1, 9)};
  const Length vectors = counts[0] + counts[1] + counts[2];
  const Attributes attributes{
      {"kernel_type", std::string(draw.pick({"RBF", "RBF", "LINEAR", "SIGMOID", "POLY"}))},
      {"kernel_params", std::vector{0.01F, 0.5F, 3.0F}},
      {"classlabels_ints", Ints{1, 2, 3}},
      {"vectors_per_class", counts},
      {"support_vectors", reals(vectors * width)},
      {"coefficients", reals(2 * vectors)},
      {"rho", reals(3)}};
  const Length rows = draw.length(14);
  show_all(draw, 2, "ai.onnx.ml.SVMClassifier", {draw.operand({rows, width}).name}, attributes);
}

/// Other cells than the usual ones, or live weights.
void draw_general_recurrent_layer(Generator& draw) {
  const auto gates = draw.pick<Length>({1, 3, 3, 4, 4});
  const Shape sizes{draw.between(1, 4), draw.length(5), draw.length(12),
                    draw.length(draw.one_in(4) ? 70 : 20)};
  const auto [steps, batch, width, size] = std::array{sizes[0], sizes[1], sizes[2], sizes[3]};
  const Length directions = draw.between(1, 2);
  const bool is_live = draw.one_in(2);
  const auto parameter = [&](const Shape& shape) {
    return is_live ? draw.operand(shape).name : draw.weights(shape);
  };
  std::vector inputs{draw.operand({steps, batch, width}).name,
                     parameter({directions, gates * size, width}),
                     parameter({directions, gates * size, size}),
                     draw.one_in(4) ? std::string() : parameter({directions, 2 * gates * size}),
                     std::string(),
                     draw.operand({directions, batch, size}).name};
  Attributes attributes{{"direction", std::string(directions == 2 ? "bidirectional" : "reverse")}};
  if (gates == 3) {
    attributes.set("linear_before_reset", draw.between(0, 1));
  } else if (gates == 4 && draw.one_in(2)) {
    attributes.set("input_forget", draw.between(0, 1));
    inputs.push_back(draw.operand({directions, batch, size}).name);
    inputs.push_back(parameter({directions, 3 * size}));
  }
  if (draw.one_in(3)) {
    attributes.set("clip", draw.pick({0.0F, 0.5F, 3.0F}));
  }
  if (!is_live || draw.one_in(2)) {
    std::vector<std::string> names(directions * std::max<Length>(gates - 1, 1));
    for (std::string& name : names) {
      name = draw.pick({"Relu", "Tanh", "Sigmoid", "Affine", "LeakyRelu", "ThresholdedRelu",
                        "ScaledTanh", "HardSigmoid", "Elu", "Softsign", "Softplus"});
    }
    attributes.set("activations", names);
    attributes.set("activation_alpha", std::vector{0.3F, -0.7F});
    attributes.set("activation_beta", std::vector{0.6F});
  }
  const std::array<const char*, 5> op_types = {nullptr, "RNN", nullptr, "GRU", "LSTM"};
  show_all(draw, gates == 4 ? 3 : 2, op_types[gates], inputs, attributes);
}

void draw_live_blockwise(Generator& draw) {
  const Shape sizes{draw.between(1, 14), draw.between(1, 150), draw.between(1, 40)};
  const auto bits = draw.pick<Length>({2, 4, 8});
  const auto block_size = draw.pick<Length>({16, 32, 128});
  const Length blocks = (sizes[1] + block_size - 1) / block_size;
  const auto bytes = [&](Length width) {
    return draw.sketch().input(draw.bits(ElementType::kUInt8, {sizes[2], width}));
  };
  const std::vector inputs{draw.operand({sizes[0], sizes[1]}).name,
                           bytes(blocks * block_size / 8 * bits),
                           draw.operand({sizes[2], blocks}).name,
                           draw.one_in(2) ? std::string() : bytes((blocks * bits + 7) / 8)};
  show_all(draw, 1, "com.microsoft.MatMulNBits", inputs,
           {{"K", sizes[1]},
            {"N", sizes[2]},
            {"bits", bits},
            {"block_size", block_size},
            {"accuracy_level", draw.pick<Length>({0, 4})}});
}

void draw_live_projection(Generator& draw) {
  const Shape input{draw.between(1, 2), draw.between(1, 14), draw.length(30)};
  const Length heads = draw.between(1, 3);
  const Length columns = 3 * heads * draw.between(1, 10);
  const std::vector inputs{draw.operand(input).name, draw.operand({input[2], columns}).name,
                           draw.one_in(4) ? std::string() : draw.weights({columns})};
  show_all(draw, 1, "com.microsoft.Attention", inputs, {{"num_heads", heads}});
}

/// No step takes an attention operator whose scores are wanted.
void draw_attention_scores(Generator& draw) {
  draw.sketch() = Sketch(23);
  const ElementType type =
      draw.pick({ElementType::kFloat32, ElementType::kFloat32, ElementType::kFloat64});
  const Shape queries{1, 2, draw.between(1, draw.one_in(4) ? 52 : 9), draw.between(1, 9)};
  const Shape keys{1, draw.between(1, 2), draw.between(1, 40), queries[3]};
  const std::vector inputs{draw_typed(draw, type, queries), draw_typed(draw, type, keys),
                           draw_typed(draw, type, keys)};
  show_all(draw, 4, "Attention", inputs,
           {{"is_causal", draw.between(0, 1)}, {"qk_matmul_output_mode", draw.between(0, 3)}});
}

/// So few rows that their weights, which are inputs, are not packed.
void draw_unpacked_integer_product(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Length batch = draw.between(1, 3);
  const Length rows = draw.between(1, 2);
  const bool is_wide = draw.one_in(6);
  const Length columns = is_wide ? draw.between(4000, 4200) : draw.between(16, 300);
  const Length depth = draw.length(is_wide ? 20 : 600);
  const Length left_batch = draw.one_in(4) ? 1 : batch;
  const auto draw_type = [&] { return draw.pick({ElementType::kUInt8, ElementType::kInt8}); };
  const ElementType left = draw_type();
  const ElementType right = draw_type();
  const auto zeros = [&](ElementType type, const Shape& lines) {
    const Shape shape = draw.one_in(2) ? lines : Shape{};
    return draw.one_in(4) ? "" : sketch.input(draw.bits(type, shape));
  };
  const std::vector inputs{sketch.input(draw.bits(left, {left_batch, rows, depth})),
                           sketch.input(draw.bits(right, {batch, depth, columns})),
                           zeros(left, {left_batch, rows, 1}), zeros(right, {batch, 1, columns})};
  std::string sums = sketch.node("MatMulInteger", inputs);
  if (draw.one_in(2)) {
    const Shape shape{draw.one_in(3) ? 1 : columns};
    sums = sketch.node("Add", {sums, sketch.constant(draw.bits(ElementType::kInt32, shape))});
  }
  if (draw.one_in(2)) {
    sketch.output(sums);
  } else {
    draw.finish({sketch.node("Cast", {sums}, {{"to", 1}}), {batch, rows, columns}});
  }
}

constexpr std::array kUnpackedFamilies = {
    ModelFamily{"typed product", "definition", draw_typed_product,
                "68e973dd1b73955c15216f1b55fba6d8"},
    ModelFamily{"thin product", "batched gemm", draw_thin_product,
                "064a8b92ad488554c5c132223671f9bb"},
    ModelFamily{"distances and inverses", "definition", draw_distances,
                "c21115f33aa6a9a3c84ab681f7e93b55"},
    ModelFamily{"support vectors", "definition", draw_support_vectors,
                "245f3ba668c58921039bbcedcae377ce"},
    ModelFamily{"general recurrent layer", "recurrent", draw_general_recurrent_layer,
                "3c671b37cb311ff7301946ba49c8c62e"},
    ModelFamily{"live blockwise", "definition", draw_live_blockwise,
                "2638436a49806fcc3f5964283b8e44a7"},
    ModelFamily{"live projection", "attention", draw_live_projection,
                "292641805675ea4876a86d34f2535a8b"},
    ModelFamily{"attention scores", "definition", draw_attention_scores,
                "fdeb86577eae16b41edc063afa29ed45"},
    ModelFamily{"unpacked integer product", "int8 gemv", draw_unpacked_integer_product,
                "83d6b165cd4affa0728687c0959a0ee4"},
};

}  // namespace

std::span<const ModelFamily> unpacked_families() {
  return kUnpackedFamilies;
}

}  // namespace samebit::diagnose
