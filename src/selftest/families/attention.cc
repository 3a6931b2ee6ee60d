// Softmax, and attention as operators and decomposed.

#include <algorithm>
#include <array>
#include <limits>

#include "selftest/families/attention_operators.h"
#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

void draw_softmax(Generator& draw) {
  const Drawn x = draw_rows(draw);
  const std::string scores =
      draw.sketch().node("Mul", {x.name, draw.scalar(draw.pick({1.0F, 30.0F, 200.0F}))});
  draw.finish(
      {draw.sketch().node("Softmax", {scores}, {{"axis", draw_axis(draw, x.shape)}}), x.shape});
}

/// Many short rows, or a few long ones with others beside them in memory.
void draw_softmax_layout(Generator& draw) {
  const Length length = draw.one_in(2) ? draw.between(1, 9) : draw.length(4200);
  const Length others = std::min<Length>(rest_of(50'000, length), 600);
  const Length inner = draw.one_in(3) ? 1 : draw.between(1, others);
  const Drawn x = draw.operand({others / inner, length, inner});
  draw.sketch().output(
      draw.sketch().node(draw.pick({"Softmax", "LogSoftmax"}), {x.name}, {{"axis", 1}}));
}

/// A node that exporters put between the first product and the softmax.
Drawn draw_adjustment(Generator& draw, const Drawn& scores) {
  Sketch& sketch = draw.sketch();
  const Shape shape = draw.narrower(scores.shape);
  switch (draw.between(0, 5)) {
    case 0:
      return {sketch.node(draw.pick({"Mul", "Mul", "Div"}), {scores.name, draw.scalar(-0.3F)}),
              scores.shape};
    case 1:
      return {sketch.node("Add", {scores.name, draw.operand(shape).name}), scores.shape};
    case 2: {
      const std::string flags = sketch.node("Less", {draw.operand(shape).name, draw.scalar(0)});
      const std::string other = draw.one_in(3)
                                    ? draw.operand(draw.narrower(scores.shape)).name
                                    : draw.scalar(-std::numeric_limits<float>::infinity());
      return {sketch.node("Where", draw.one_in(2) ? std::vector{flags, scores.name, other}
                                                  : std::vector{flags, other, scores.name}),
              scores.shape};
    }
    case 3:
      return {sketch.node("Cast", {scores.name}, {{"to", 1}}), scores.shape};
    default:
      return draw.follow(scores, 2);
  }
}

/// The product of `left` and a new operand with that many columns, whose batch axes may repeat.
Drawn draw_product(Generator& draw, const Drawn& left, Length columns) {
  const std::size_t rank = left.shape.rank();
  const Shape batch = draw.narrower(left.shape.slice(0, rank - 2));
  const bool is_vector = draw.one_in(30) && rank > 2;
  const Drawn right = draw.operand(is_vector ? Shape{left.shape.back()}
                                             : joined(batch, {left.shape.back(), columns}));
  const Shape rows = left.shape.slice(0, rank - 1);
  return {draw.sketch().node("MatMul", {left.name, right.name}),
          is_vector ? rows : joined(rows, {columns})};
}

/// Some of these are not attention, or show a tensor that the step would hide.
void draw_decomposed_attention(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Length rank = draw.between(0, 2);
  const Shape batch = draw.shape(rank, 6);
  const Length queries = draw.one_in(3) ? 1 : draw.length(56);
  const Length budget = rest_of(kWork / 2, batch.element_count() * queries);
  const Length size = draw.length(draw.one_in(8) ? 300 : 40);
  const Length value_size = draw.length(80);
  const Length keys = draw.length(std::min<Length>(rest_of(budget, size + value_size + 8), 600));
  Drawn scores = draw_product(draw, draw.operand(joined(batch, {queries, size})), keys);
  for (Length count = draw.between(0, 3); count > 0; --count) {
    scores = draw_adjustment(draw, scores);
  }
  if (draw.one_in(10)) {
    const Shape wider = joined({2}, scores.shape);
    scores = {sketch.node("Add", {draw.operand(wider).name, scores.name}), wider};
  }
  scores.name = sketch.node("Softmax", {scores.name}, {{"axis", draw.one_in(10) ? -2 : -1}});
  if (draw.one_in(3)) {
    scores.name =
        sketch.node("Where", {sketch.node("IsNaN", {scores.name}),
                              draw.scalar(draw.pick({0.0F, 0.0F, 0.0F, 1.0F})), scores.name});
  }
  if (draw.one_in(4)) {
    scores.name = sketch.node("Dropout", {scores.name});
  }
  if (draw.one_in(20)) {
    sketch.output(scores.name);
  }
  const Drawn result = draw_product(draw, scores, value_size);
  if (draw.one_in(3)) {
    sketch.output(sketch.node("Transpose", {result.name}));
  } else {
    draw.finish(result);
  }
}

/// An encoder layer as exporters write it, shape arithmetic included.
void draw_attention(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Length heads = draw.between(1, 4);
  const Length size = draw.between(1, 20);
  const Drawn x = draw.operand({draw.between(1, 2), draw.between(1, 40), heads * size});
  const std::string shape = sketch.node("Shape", {x.name});
  const std::string by_head = sketch.node(
      "Concat",
      {sketch.node("Gather", {shape, draw.integers({0, 1})}), draw.integers({heads, size})},
      {{"axis", 0}});
  const std::vector parts = sketch.node_with_outputs(
      3, "Split", {sketch.node("MatMul", {x.name, draw.weights({heads * size, 3 * heads * size})})},
      {{"axis", -1}, {"num_outputs", 3}});
  const auto head_major = [&](const std::string& part, const Ints& order) {
    return sketch.node("Transpose", {sketch.node("Reshape", {part, by_head})}, {{"perm", order}});
  };
  const std::string scores = sketch.node(
      "MatMul", {head_major(parts[0], {0, 2, 1, 3}), head_major(parts[1], {0, 2, 3, 1})});
  const std::string masked =
      sketch.node("Add", {sketch.node("Mul", {scores, draw.scalar(0.2F)}),
                          draw.operand({x.shape[0], 1, 1, x.shape[1]}).name});
  const std::string mixed =
      sketch.node("MatMul", {sketch.node("Softmax", {masked}), head_major(parts[2], {0, 2, 1, 3})});
  const std::string merged = sketch.node(
      "Reshape", {sketch.node("Transpose", {mixed}, {{"perm", Ints{0, 2, 1, 3}}}), shape});
  draw.finish({sketch.node("Add", {merged, x.name}), x.shape});
}

constexpr std::array kAttentionFamilies = {
    ModelFamily{"softmax", "softmax", draw_softmax, "e908b9b3a7bc1db4a31ae869302d29b4"},
    ModelFamily{"softmax layout", "softmax", draw_softmax_layout,
                "d0b98a5709a16fef245f4467db1c4265"},
    ModelFamily{"attention", "attention", draw_attention, "9829d1bc6d08165eb5f1d2c465c8a78f"},
    ModelFamily{"spelled attention", "attention", draw_decomposed_attention,
                "642106e148069c090c2828f292e8994d"},
    ModelFamily{"standard attention", "attention", draw_standard_attention,
                "11f6c2a270b334fc4fee52500c0d0adf"},
    ModelFamily{"group query attention", "attention", draw_group_query_attention,
                "0721c25d6029135979c1b269b4b88546"},
    ModelFamily{"multi head attention", "attention", draw_multi_head_attention,
                "c326e2d75dc60b27469673c5de129e3c"},
    ModelFamily{"rotary embedding", "rotary embedding", draw_rotary_embedding,
                "de9e4d06b58b57ecde4b133128c5bf7e"},
};

}  // namespace

std::span<const ModelFamily> attention_families() {
  return kAttentionFamilies;
}

}  // namespace samebit::diagnose
