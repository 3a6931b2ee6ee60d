// Softmax, and attention as operators and spelled out.

#include <algorithm>
#include <array>
#include <utility>

#include "diagnose/families/families.h"

namespace samebit::diagnose {
namespace {

void draw_softmax(Generator& draw) {
  const Drawn x = draw_rows(draw);
  const std::string scores =
      draw.sketch().node("Mul", {x.name, draw.scalar(draw.pick({1.0F, 30.0F, 200.0F}))});
  draw.finish(
      {draw.sketch().node("Softmax", {scores}, {{"axis", draw_axis(draw, x.shape)}}), x.shape});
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

constexpr std::array kFamilies = {
    ModelFamily{"softmax", "softmax", draw_softmax, "8e576928735fdff18d61cfac1c436e1d"},
    ModelFamily{"attention", "copy", draw_attention, "cea9a69fcc2c8de2120ae784ec737dd6"},
};

}  // namespace

std::span<const ModelFamily> attention_families() {
  return kFamilies;
}

}  // namespace samebit::diagnose
