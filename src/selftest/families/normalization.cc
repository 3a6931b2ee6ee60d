// Normalisation, as operators and decomposed.

#include <array>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

void draw_layer_normalization(Generator& draw) {
  const Drawn x = draw_rows(draw);
  const Length axis = draw_axis(draw, x.shape);
  const Shape row = x.shape.slice(axis < 0 ? axis + x.shape.rank() : axis, x.shape.rank());
  const auto parameter = [&] {
    return draw.weights(draw.one_in(3) ? draw.narrower(x.shape) : row);
  };
  const std::vector inputs{x.name, parameter(), draw.one_in(4) ? std::string() : parameter()};
  draw.finish({draw.sketch().node("LayerNormalization", inputs,
                                  {{"axis", axis}, {"epsilon", draw.pick({1e-5F, 0.0F})}}),
               x.shape});
}

/// Now and then with one fault that must keep it from being fused.
void draw_decomposed_normalization(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Drawn x = draw_rows(draw);
  const Length fault = draw.between(0, 19);
  const std::string axes = draw.integers({draw_axis(draw, x.shape)});
  const std::string mean = sketch.node("ReduceMean", {x.name, axes});
  const std::string centred =
      sketch.node("Sub", fault == 0 ? std::vector{mean, x.name} : std::vector{x.name, mean});
  const std::string square = draw.one_in(2)
                                 ? sketch.node("Mul", {centred, fault == 1 ? x.name : centred})
                                 : sketch.node("Pow", {centred, draw.scalar(fault == 1 ? 4 : 2)});
  const std::string variance =
      sketch.node("ReduceMean", {square, fault == 2 ? draw.integers({0}) : axes});
  const std::string deviation =
      sketch.node("Sqrt", {sketch.node("Add", {variance, draw.scalar(1e-12F)})});
  if (fault == 3) {
    sketch.output(draw.pick({mean, centred, square, variance, deviation}));
  }
  draw.finish({sketch.node("Div", fault == 4 ? std::vector{deviation, centred}
                                             : std::vector{centred, deviation}),
               x.shape});
}

/// The operator, or one of its decompositions. Those now and then have a fault that must keep them
/// from being fused.
void draw_rms_normalization(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Drawn x = draw_rows(draw);
  const Length axis = draw_axis(draw, x.shape);
  if (draw.one_in(3)) {
    const std::vector inputs{x.name, draw.weights(draw.narrower(x.shape))};
    const std::vector outputs = sketch.node_with_outputs(
        draw.between(1, 2), "SimplifiedLayerNormalization", inputs, {{"axis", axis}});
    if (draw.one_in(6)) {
      sketch.output(outputs.back());
    }
    draw.finish({outputs[0], x.shape});
    return;
  }
  const Length fault = draw.between(0, 15);
  const std::string square = draw.one_in(2)
                                 ? sketch.node("Mul", {x.name, x.name})
                                 : sketch.node("Pow", {x.name, draw.scalar(fault == 0 ? 4 : 2)});
  const std::string mean = sketch.node("ReduceMean", {square, draw.integers({axis})});
  const std::string root = sketch.node("Sqrt", {sketch.node("Add", {draw.scalar(1e-6F), mean})});
  const std::string scaled = fault == 1 ? draw.operand(x.shape).name : x.name;
  if (fault == 2) {
    sketch.output(draw.pick({square, mean, root}));
  }
  if (draw.one_in(3)) {
    draw.finish({sketch.node("Div", {scaled, root}), x.shape});
    return;
  }
  const std::string reciprocal = draw.one_in(2)
                                     ? sketch.node("Reciprocal", {root})
                                     : sketch.node("Div", {draw.scalar(fault == 3 ? 3 : 1), root});
  draw.finish({sketch.node("Mul", draw.one_in(2) ? std::vector{scaled, reciprocal}
                                                 : std::vector{reciprocal, scaled}),
               x.shape});
}

void draw_skip_normalization(Generator& draw) {
  const Drawn x = draw_rows(draw);
  const bool is_centred = draw.one_in(2);
  std::vector inputs{x.name, draw.operand(draw.one_in(3) ? draw.narrower(x.shape) : x.shape).name,
                     draw.weights({x.shape.back()})};
  for (int optional = is_centred ? 2 : 1; optional > 0; --optional) {
    inputs.push_back(draw.one_in(3) ? std::string() : draw.weights({x.shape.back()}));
  }
  const std::vector outputs =
      draw.sketch().node_with_outputs(draw.pick({1, 4, 4}),
                                      is_centred ? "com.microsoft.SkipLayerNormalization"
                                                 : "com.microsoft.SkipSimplifiedLayerNormalization",
                                      inputs);
  draw.finish({outputs[0], x.shape});
  if (outputs.size() > 1) {
    draw.sketch().output(outputs[draw.one_in(6) ? draw.between(1, 2) : 3]);
  }
}

void draw_group_normalization(Generator& draw) {
  const bool is_instance = draw.one_in(3);
  const Length groups = draw.between(1, 5);
  const Length channels = groups * draw.between(1, 4);
  const Shape front{draw.between(1, 3), channels};
  const Shape shape = joined(front, draw.shape(draw.between(0, 2), 30'000 / front.element_count()));
  const std::vector inputs{draw.operand(shape).name, draw.weights({channels}),
                           draw.weights({channels})};
  Attributes attributes;
  if (!is_instance) {
    attributes.set("num_groups", groups);
  }
  if (draw.one_in(2)) {
    attributes.set("epsilon", 0.0F);
  }
  draw.finish({draw.sketch().node(is_instance ? "InstanceNormalization" : "GroupNormalization",
                                  inputs, attributes),
               shape});
}

constexpr std::array kNormalizationFamilies = {
    ModelFamily{"layer normalization", "layer normalization", draw_layer_normalization,
                "9205a4a83ea1d69b52d4e82ad8ff85ee"},
    ModelFamily{"spelled out normalization", "layer normalization", draw_decomposed_normalization,
                "03eb30366bcc55a62c8ab8bc34b4337a"},
    ModelFamily{"rms normalization", "rms normalization", draw_rms_normalization,
                "47487d542e44acf8c0dd8384ffb4259b"},
    ModelFamily{"skip normalization", "skip normalization", draw_skip_normalization,
                "b7283814b1fef5c44efec012f8213f12"},
    ModelFamily{"group normalization", "group normalization", draw_group_normalization,
                "5b738b3b7ebad319434d38404a4999cb"},
};

}  // namespace

std::span<const ModelFamily> normalization_families() {
  return kNormalizationFamilies;
}

}  // namespace samebit::diagnose
