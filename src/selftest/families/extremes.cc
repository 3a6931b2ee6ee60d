// Shapes at the extremes, which have kernels or loops of their own: very short rows, a single row,
// and long channels.

#include <array>
#include <limits>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

void draw_short_rows(Generator& draw) {
  const Shape output{draw.length(400), draw.between(1, draw.one_in(4) ? 17 : 4)};
  const Length depth = draw.between(1, 4);
  const std::vector inputs{draw.operand({output[0], depth}).name, draw.weights({depth, output[1]})};
  draw.finish({draw.sketch().node("MatMul", inputs), output});
}

void draw_row_by_transposed(Generator& draw) {
  const Length depth = 16 * draw.between(1, 36);
  const Length columns = draw.between(30, 70);
  const std::vector inputs{draw.operand({1, depth}).name,
                           draw.sketch().input(draw.floats({columns, depth}))};
  draw.finish({draw.sketch().node("Gemm", inputs, {{"transB", 1}}), {1, columns}});
}

/// A scale and a shift for each channel. Now and then one varies along the channel instead, or the
/// product has another reader.
void draw_channel_affine(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape shape{draw.between(1, 2), draw.between(2, 5),
                    draw.between(250, draw.one_in(4) ? 2300 : 600)};
  const auto numbers = [&] {
    return draw.weights(draw.one_in(8) ? Shape{shape[2]} : Shape{shape[1], 1});
  };
  const std::vector factors{draw.operand(shape).name, numbers()};
  const std::string product = sketch.node("Mul", factors);
  const std::string sum = sketch.node("Add", {product, numbers()});
  draw.finish({draw.one_in(6) ? sketch.node("Sub", {sum, product}) : sum, shape});
}

/// Batch statistics, over more than one block of rule 3 now and then, and whole numbers of any
/// size.
void draw_long_channels(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const ElementType type = draw.pick({ElementType::kFloat32, ElementType::kFloat64});
  const auto cast = [&](const std::string& x, ElementType to) {
    return sketch.node("Cast", {x}, {{"to", static_cast<Length>(to)}});
  };
  const Shape shape{draw.between(1, 2), draw.between(1, 3),
                    draw.between(16, draw.one_in(4) ? 4300 : 200)};
  std::vector inputs{cast(draw.operand(shape).name, type)};
  while (inputs.size() < 5) {
    inputs.push_back(cast(draw.weights({shape[1]}), type));
  }
  for (const std::string& name :
       sketch.node_with_outputs(3, "BatchNormalization", inputs, {{"training_mode", 1}})) {
    sketch.output(name);
  }
  sketch.output(sketch.node("LpNormalization", {inputs[0]}, {{"axis", 1}}));

  using Limits = std::numeric_limits<float>;
  const Tensor ends =
      Tensor::of<float>({8}, {-0.0F, 0x1p63F, -0x1p63F, 0x1.fffffep62F, -0x1.000002p63F,
                              Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  const std::vector parts{cast(sketch.input(ends), type), sketch.input(draw.bits(type, {70}))};
  sketch.output(cast(sketch.node("Concat", parts, {{"axis", 0}}), ElementType::kInt64));
  sketch.output(cast(inputs[0], ElementType::kInt64));
}

constexpr std::array kExtremeFamilies = {
    ModelFamily{"short rows", "gemm", draw_short_rows, "07679e68656e7dd9c05b2310dd8fbfef"},
    ModelFamily{"row by transposed", "batched gemm", draw_row_by_transposed,
                "559415a449380b774ace6f388f7b86f0"},
    ModelFamily{"channel affine", "elementwise", draw_channel_affine,
                "a8565a2a406e68432c2c96223daf79ef"},
    ModelFamily{"long channels", "definition", draw_long_channels,
                "fa24f07fc4ab03127d4b82dbdf78fb20"},
};

}  // namespace

std::span<const ModelFamily> extreme_families() {
  return kExtremeFamilies;
}

}  // namespace samebit::diagnose
