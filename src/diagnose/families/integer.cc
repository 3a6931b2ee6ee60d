// Products of 8-bit integers, and the quantization around them.

#include <algorithm>
#include <array>
#include <utility>

#include "diagnose/families/families.h"

namespace samebit::diagnose {
namespace {

/// Multiplies `a`, whose zero point may be left out, by drawn weights.
void draw_integer_product(Generator& draw, const std::string& a, const std::string& a_zero,
                          const Shape& shape) {
  Sketch& sketch = draw.sketch();
  const Length columns =
      draw.length(std::min<Length>(600, rest_of(2 * kWork, shape.element_count())));
  const ElementType type = draw.pick({ElementType::kInt8, ElementType::kUInt8});
  const std::string b_zero =
      draw.one_in(3) ? ""
                     : sketch.constant(draw.bits(type, draw.one_in(2) ? Shape{} : Shape{columns}));
  const std::string product =
      sketch.node("MatMulInteger",
                  {a, sketch.constant(draw.bits(type, {shape.back(), columns})), a_zero, b_zero});
  const bool is_wanted = draw.one_in(3);
  if (is_wanted) {
    sketch.output(product);
  }
  draw.finish({sketch.node("Cast", {product}, {{"to", 1}}),
               joined(shape.slice(0, shape.rank() - 1), {columns})});
}

void draw_integer_matmul(Generator& draw) {
  const Shape rows = draw.shape(draw.between(1, 2), 160);
  const Shape shape =
      joined(rows, {draw.length(std::min<Length>(1200, rest_of(kWork / 8, rows.element_count())))});
  const ElementType type = draw.pick({ElementType::kInt8, ElementType::kUInt8});
  const Shape zero_shape =
      draw.pick({Shape{}, Shape{1}, rows.rank() == 1 ? rows : joined(rows, {1})});
  const std::string a_zero = draw.one_in(4) ? "" : draw.sketch().input(draw.bits(type, zero_shape));
  draw_integer_product(draw, draw.sketch().input(draw.bits(type, shape)), a_zero, shape);
}

void draw_dynamic_quantization(Generator& draw) {
  const Drawn x = draw.operand({draw.length(200), draw.length(400)});
  const std::vector outputs = draw.sketch().node_with_outputs(3, "DynamicQuantizeLinear", {x.name});
  for (const std::string& output : outputs) {
    draw.sketch().output(output);
  }
  draw_integer_product(draw, outputs[0], outputs[2], x.shape);
}

constexpr std::array kFamilies = {
    ModelFamily{"integer matmul", "int8 gemm", draw_integer_matmul,
                "d99f4ffce327fe6730eff59d2b7f5102"},
    ModelFamily{"dynamic quantization", "quantize", draw_dynamic_quantization,
                "254066e83201d3a4f6df06534e754306"},
};

}  // namespace

std::span<const ModelFamily> integer_families() {
  return kFamilies;
}

}  // namespace samebit::diagnose
