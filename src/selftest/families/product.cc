// Float matrix products.

#include <algorithm>
#include <array>

#include "base/memory.h"
#include "numerics/cast.h"
#include "ops/linear/matmul.h"
#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

void draw_product(Generator& draw, const Shape& rows) {
  const Length depth = draw.length(std::min<Length>(600, rest_of(kWork / 8, rows.element_count())));
  const Length columns =
      draw.length(std::min<Length>(700, rest_of(kWork, rows.element_count() * depth)));
  draw.finish({draw.sketch().node("MatMul", {draw.operand(joined(rows, {depth})).name,
                                             draw.weights({depth, columns})}),
               joined(rows, {columns})});
}

void draw_matmul(Generator& draw) {
  draw_product(draw, draw.shape(draw.between(1, 3), 300));
}

void draw_single_row(Generator& draw) {
  draw_product(draw, Shape::filled(draw.between(0, 2), 1));
}

/// Now and then the last of the weights is no float16.
void draw_half_weights(Generator& draw) {
  const Length rows = draw.one_in(2) ? 1 : draw.length(20);
  const Length depth = draw.length(600);
  const Length columns = draw.length(std::min<Length>(600, rest_of(kWork, rows * depth)));
  const Tensor halves =
      numerics::cast(aligned(draw.floats({depth, columns})), ElementType::kFloat16);
  Tensor weights = numerics::cast(halves, ElementType::kFloat32);
  if (weights.size() > 0 && draw.one_in(5)) {
    weights.elements<float>().back() = 0.1F;
  }
  const std::vector inputs{draw.operand({rows, depth}).name, draw.sketch().constant(weights)};
  draw.finish({draw.sketch().node("MatMul", inputs), {rows, columns}});
}

void draw_batched_matmul(Generator& draw) {
  const Shape batch = draw.shape(draw.between(0, 2), 12);
  const Length rows = draw.length(40);
  const Length depth = draw.length(300);
  const Length columns =
      draw.length(std::min<Length>(140, rest_of(kWork, batch.element_count() * rows * depth)));
  const Shape a = draw.one_in(10) ? Shape{depth} : joined(draw.narrower(batch), {rows, depth});
  const Shape b = draw.one_in(10) ? Shape{depth} : joined(draw.narrower(batch), {depth, columns});
  draw.finish({draw.sketch().node("MatMul", {draw.operand(a).name, draw.operand(b).name}),
               ops::matmul_shapes(a, b).output});
}

void draw_feed_forward(Generator& draw) {
  const Shape output{draw.length(160), draw.length(draw.one_in(4) ? 600 : 70)};
  const Length depth = draw.between(1, 4);
  const std::vector inputs{draw.operand({output[0], depth}).name, draw.weights({depth, output[1]})};
  const std::string product = draw.sketch().node("MatMul", inputs);
  const std::string sum = draw.sketch().node("Add", {product, draw.weights({output[1]})});
  draw.sketch().output(draw_activation(draw, {draw.pick({product, sum, sum}), output}).name);
}

void draw_gemm(Generator& draw) {
  const Shape output{draw.length(30), draw.length(100)};
  const Length depth = draw.length(280);
  const Length transposes_a = draw.between(0, 1);
  const Length transposes_b = draw.between(0, 1);
  const Shape a = transposes_a != 0 ? Shape{depth, output[0]} : Shape{output[0], depth};
  const Shape b = transposes_b != 0 ? Shape{output[1], depth} : Shape{depth, output[1]};
  const Attributes attributes{{"transA", transposes_a},
                              {"transB", transposes_b},
                              {"alpha", draw.pick({1.0F, 1.0F, 0.3F})},
                              {"beta", draw.pick({1.0F, 1.0F, 1.0F, 1.0F, 0.0F, 0.7F})}};
  const std::vector inputs{
      draw.operand(a).name, draw.one_in(5) ? draw.operand(b).name : draw.weights(b),
      draw.one_in(4) ? std::string() : draw.operand(draw.narrower(output)).name};
  draw.finish({draw.sketch().node("Gemm", inputs, attributes), output});
}

constexpr std::array kProductFamilies = {
    ModelFamily{"half weights", "half product", draw_half_weights,
                "e3bba8c9b11f014d0f0d15a8314a33a5"},
    ModelFamily{"matmul", "gemm", draw_matmul, "a3aa26a48de94086da8878327cab8947"},
    ModelFamily{"single row", "gemv", draw_single_row, "842891df8d5cf6ee0af4986b32fa88ca"},
    ModelFamily{"batched matmul", "batched gemm", draw_batched_matmul,
                "700611f7f685d0950402fd0b1096ebfc"},
    ModelFamily{"feed forward", "gemm", draw_feed_forward, "cac5bb01d79e53d559f2fba9725d6899"},
    ModelFamily{"gemm", "gemm", draw_gemm, "cdbddaf15663adee7fe27f9baee13fb0"},
};

}  // namespace

std::span<const ModelFamily> product_families() {
  return kProductFamilies;
}

}  // namespace samebit::diagnose
