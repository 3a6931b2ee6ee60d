// The operators that have no tuned kernel. Their definitions are the same code everywhere, so these
// check the compiler and the C library.

#include <array>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

using enum ElementType;
using Names = std::vector<std::string>;
using Reals = std::vector<float>;

void show(Generator& draw, const char* op_type, const Names& inputs,
          const Attributes& attributes = {}, std::size_t outputs = 1) {
  for (const std::string& name :
       draw.sketch().node_with_outputs(outputs, op_type, inputs, attributes)) {
    draw.sketch().output(name);
  }
}

Attributes to(ElementType type) {
  return {{"to", std::int64_t{static_cast<int>(type)}}};
}

/// Finite, and of about unit size.
Reals tame(Generator& draw, Length count) {
  Reals numbers(count);
  for (float& number : numbers) {
    number = static_cast<float>(draw.between(-3000, 3000)) / 1009;
  }
  return numbers;
}

std::string tame_input(Generator& draw, const Shape& shape) {
  return draw.sketch().input(Tensor::of(shape, tame(draw, shape.element_count())));
}

void draw_rare_functions(Generator& draw) {
  const ElementType type = draw.pick({kFloat32, kFloat64});
  const std::string any = draw.sketch().input(draw.bits(type, {24}));
  const std::string small = draw.sketch().node("Cast", {tame_input(draw, {24})}, to(type));
  const std::string x = draw.one_in(3) ? any : small;
  for (const char* name : {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Erf",
                           "Exp", "Log", "Round", "Sin", "Sinh", "Softplus", "Tan", "Tanh"}) {
    show(draw, name, {x});
  }
  show(draw, "Pow", {x, small});
  show(draw, "Mod", {any, small}, {{"fmod", std::int64_t{1}}});
}

void draw_integer_arithmetic(Generator& draw) {
  const ElementType type = draw.pick({kInt8, kUInt8, kInt16, kInt32, kUInt32, kInt64, kUInt64});
  const std::string a = draw.sketch().input(draw.bits(type, {4, 9}));
  const std::string one = draw.sketch().node("Cast", {draw.integers({1})}, to(type));
  const std::string odd =
      draw.sketch().node("BitwiseOr", {draw.sketch().input(draw.bits(type, {9})), one});
  for (const char* name : {"Add", "Sub", "Mul", "Div", "Mod", "Max", "Less", "BitwiseXor"}) {
    show(draw, name, {a, odd});
  }
  show(draw, "Where", {draw.sketch().node("Greater", {a, odd}), a, odd});
}

void draw_casts(Generator& draw) {
  const std::string x = draw.sketch().input(
      draw.bits(draw.pick({kFloat32, kFloat64, kFloat16, kInt64, kUInt64, kInt32}), {40}));
  for (const ElementType type : {kFloat32, kFloat64, kBFloat16, kFloat8E4M3FN, kFloat8E5M2, kInt4,
                                 kUInt8, kInt32, kInt64, kUInt64, kBool, kString}) {
    show(draw, "Cast", {x}, to(type));
  }
  show(draw, "Cast", {draw.sketch().node("Cast", {x}, to(kString))}, to(kFloat64));
}

void draw_indexing(Generator& draw) {
  const std::string x = draw.operand({6, 5}).name;
  Ints places(30);
  for (std::int64_t& place : places) {
    place = draw.between(-5, 4);
  }
  const std::string indices = draw.sketch().input(Tensor::of({6, 5}, places));
  show(draw, "Gather", {x, indices});
  show(draw, "ScatterElements", {x, indices, x}, {{"reduction", std::string("add")}});
  show(draw, "CumSum", {x, draw.sketch().constant(Tensor::of<std::int64_t>({}, {1}))});
  show(draw, "Tile", {x, draw.integers({2, 3})});
  show(draw, "Trilu", {x});
  show(draw, "NonZero", {indices});
  show(draw, "Unique", {x}, {}, 4);
}

void draw_signal(Generator& draw) {
  const Length length = draw.between(2, 70);
  const std::string size = draw.sketch().input(Tensor::of<std::int64_t>({}, {length}));
  const std::string window =
      draw.sketch().node(draw.pick({"HannWindow", "BlackmanWindow"}), {size});
  show(draw, "DFT", {tame_input(draw, {1, length, 2})}, {{"inverse", length % 2}});
  show(draw, "STFT", {tame_input(draw, {1, 3 * length, 1}), size, window});
}

void draw_sampling(Generator& draw) {
  const std::string image = tame_input(draw, {1, 3, 4, 4});
  const std::string mode = draw.pick({"linear", "nearest", "cubic"});
  show(draw, "GridSample", {image, tame_input(draw, {1, 3, 3, 2})}, {{"mode", mode}});
  show(draw, "RoiAlign", {image, tame_input(draw, {1, 4}), draw.integers({0})});
  show(draw, "LRN", {image}, {{"size", std::int64_t{3}}});
  show(draw, "LpPool", {image}, {{"kernel_shape", Ints{2, 2}}, {"p", std::int64_t{3}}});
  show(draw, "Det", {image});
  show(draw, "NonMaxSuppression",
       {tame_input(draw, {1, 9, 4}), tame_input(draw, {1, 2, 9}), draw.integers({5}),
        draw.scalar(0.2F)});
}

void draw_random_numbers(Generator& draw) {
  const std::string x = tame_input(draw, {2, 16});
  const Attributes seeded = {{"seed", static_cast<float>(draw.between(0, 999))}};
  for (const char* name : {"RandomNormalLike", "RandomUniformLike", "Bernoulli", "Multinomial"}) {
    show(draw, name, {x}, seeded);
  }
}

void draw_text(Generator& draw) {
  Names words(6);
  for (std::string& word : words) {
    for (int part = 0; part < 3; ++part) {
      word += draw.pick({"Stra\u00dfe", "\u0130", "a b", "42", "\u03a3", " "});
    }
  }
  const std::string x = draw.sketch().input(Tensor::of({6}, words));
  show(draw, "StringNormalizer", {x},
       {{"case_change_action", std::string(draw.pick({"LOWER", "UPPER"}))}});
  show(draw, "StringSplit", {draw.sketch().node("StringConcat", {x, x})}, {}, 2);
  show(draw, "RegexFullMatch", {x}, {{"pattern", std::string(R"((?i)\p{L}+\d*.*e)")}});
}

void draw_control_flow(Generator& draw) {
  const std::string x = tame_input(draw, {3, 4});
  Sketch body(Sketch::kDefaultOpset, "body");
  body.input(Tensor::of<std::int64_t>({}, {0}));
  body.output(body.node("Identity", {body.input(Tensor::of<bool>({}, {true}))}));
  const std::string next =
      body.node("Cos", {body.node("Mul", {body.input(Tensor::of<float>({}, {0})), x})});
  body.output(next);
  body.output(body.node("Neg", {next}));
  show(draw, "Loop", {draw.integers({draw.between(1, 5)}), "", x}, {{"body", body.subgraph()}}, 2);
  show(draw, "ConcatFromSequence", {draw.sketch().node("SplitToSequence", {x})},
       {{"axis", std::int64_t{1}}});
}

void draw_classical_models(Generator& draw) {
  const std::string x = tame_input(draw, {5, 4});
  show(draw, "ai.onnx.ml.LinearClassifier", {x},
       {{"coefficients", tame(draw, 12)},
        {"intercepts", tame(draw, 3)},
        {"classlabels_ints", Ints{4, 5, 6}},
        {"post_transform", std::string("SOFTMAX")}},
       2);
  show(draw, "ai.onnx.ml.SVMRegressor", {x},
       {{"kernel_type", std::string("RBF")},
        {"kernel_params", Reals{0.1F, 0, 3}},
        {"n_supports", std::int64_t{3}},
        {"support_vectors", tame(draw, 12)},
        {"coefficients", tame(draw, 3)},
        {"rho", tame(draw, 1)}});
  show(draw, "ai.onnx.ml.TreeEnsembleRegressor", {x},
       {{"n_targets", std::int64_t{1}},
        {"nodes_treeids", Ints{0, 0, 0, 1}},
        {"nodes_nodeids", Ints{0, 1, 2, 0}},
        {"nodes_featureids", Ints{2, 0, 0, 0}},
        {"nodes_modes", Names{"BRANCH_LEQ", "LEAF", "LEAF", "LEAF"}},
        {"nodes_values", tame(draw, 4)},
        {"nodes_truenodeids", Ints{1, 0, 0, 0}},
        {"nodes_falsenodeids", Ints{2, 0, 0, 0}},
        {"target_treeids", Ints{0, 0, 1}},
        {"target_nodeids", Ints{1, 2, 0}},
        {"target_ids", Ints{0, 0, 0}},
        {"target_weights", tame(draw, 3)},
        {"post_transform", std::string("LOGISTIC")}});
}

constexpr auto kDefinitionFamilies = std::to_array<ModelFamily>({
    {"rare functions", "definition", draw_rare_functions, "c4c139fb2ca2e8f808c163ff2eab0504"},
    {"integer arithmetic", "definition", draw_integer_arithmetic,
     "c5bab15fc6dd2b0a0def21a90a433527"},
    {"casts", "definition", draw_casts, "580c62ef1793dfa18468f3e3086c26a2"},
    {"indexing", "definition", draw_indexing, "e33621dacd1abb7cc26dce917ca621b6"},
    {"signal", "definition", draw_signal, "17bccde2f289aaaf8d0a1d3d6dfddd84"},
    {"sampling", "definition", draw_sampling, "8b492a1d82c49b4a920fffdaa16c4a8b"},
    {"random numbers", "definition", draw_random_numbers, "4114ca4cc2fed28ed8682cdb45e3ab8c"},
    {"text", "definition", draw_text, "79784da3841c9096d1dd7f3e3c4ac432"},
    {"control flow", "definition", draw_control_flow, "2c4098da5d815b0e996de7ffe628fdf1"},
    {"classical models", "definition", draw_classical_models, "5599d6dff2f82d2e7a7516e793073da4"},
});

}  // namespace

std::span<const ModelFamily> definition_families() {
  return kDefinitionFamilies;
}

}  // namespace samebit::diagnose
