// Normalisation, as operators and spelled out.

#include <algorithm>
#include <array>
#include <utility>

#include "diagnose/families/families.h"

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
void draw_spelled_out_normalization(Generator& draw) {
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

constexpr std::array kFamilies = {
    ModelFamily{"layer normalization", "layer normalization", draw_layer_normalization,
                "5690b4b0d5be093787a6671664f718de"},
    ModelFamily{"spelled out normalization", "layer normalization", draw_spelled_out_normalization,
                "5e70b1083078f586d64fb4bb02304e02"},
};

}  // namespace

std::span<const ModelFamily> normalization_families() {
  return kFamilies;
}

}  // namespace samebit::diagnose
