// Products of 8-bit integers, and the quantization around them.

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

using Limits = std::numeric_limits<float>;

ElementType draw_byte_type(Generator& draw) {
  return draw.pick({ElementType::kInt8, ElementType::kUInt8});
}

/// The byte that stands for the middle of the type's range.
Length middle_of(ElementType type) {
  return type == ElementType::kUInt8 ? 128 : 0;
}

template <class Next>
Tensor draw_bytes(Generator& draw, ElementType type, const Shape& shape, const Next& next) {
  Tensor tensor = draw.bits(type, shape);
  std::generate_n(static_cast<std::uint8_t*>(tensor.data()), tensor.size(),
                  [&] { return static_cast<std::uint8_t>(next() + middle_of(type)); });
  return tensor;
}

/// How a panel is multiplied depends on how large its weights are. These range from small ones with
/// rare outliers, through sizes whose sums just fit 16 bits or just do not, to any bytes at all.
Tensor draw_weights(Generator& draw, ElementType type, const Shape& shape) {
  const auto size = draw.pick<Length>({4, 8, 16, 32, 64, 127});
  const auto sign = draw.pick<Length>({0, 0, 1, -1});
  const auto odds = draw.pick<Length>({30, 300, 3000});
  return draw_bytes(draw, type, shape, [&] {
    if (draw.one_in(odds)) {
      return draw.pick<Length>({-128, 127, size + 1, -size - 1});
    }
    return sign == 0 ? draw.between(-size, size) : sign * size;
  });
}

/// Most of these are one number, with which sums reach the bounds that kernels work out for them.
std::string draw_activations(Generator& draw, ElementType type, const Shape& shape) {
  const auto usual = draw.pick<Length>({16, 32, 63, 64, 127, 128, 129, 255, 255}) - 128;
  const auto odds = draw.pick<Length>({1, 20, 500, 5000});
  return draw.sketch().input(draw_bytes(
      draw, type, shape, [&] { return draw.one_in(odds) ? draw.between(-128, 127) : usual; }));
}

std::string draw_weight_zeros(Generator& draw, ElementType type, Length columns) {
  return draw.one_in(3)
             ? ""
             : draw.sketch().constant(draw.bits(type, draw.one_in(2) ? Shape{} : Shape{columns}));
}

/// About `size`. Powers of two make ties, and a few scales are ones that no step may fuse.
float draw_scale(Generator& draw, float size) {
  if (draw.one_in(16)) {
    return draw.pick({-size, 0.0F, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(),
                      Limits::max()});
  }
  return draw.one_in(2) ? size : size * static_cast<float>(draw.between(50, 200)) / 100;
}

/// A scale and a zero point.
using Parameters = std::array<std::string, 2>;

Parameters draw_parameters(Generator& draw, ElementType type, float size) {
  const bool has_zero_point = type == ElementType::kInt8 || !draw.one_in(4);
  return {draw.scalar(draw_scale(draw, size)),
          has_zero_point ? draw.sketch().constant(draw.bits(type, {})) : ""};
}

std::string convert(Generator& draw, const char* op_type, const std::string& x,
                    const Parameters& parameters) {
  return draw.sketch().node(op_type, {x, parameters[0], parameters[1]});
}

/// Clamps the value now and then, and makes its quantized form an output.
void finish_quantized(Generator& draw, std::string x, const Parameters& parameters) {
  const auto bound = [&] {
    return draw.one_in(4)
               ? std::string()
               : draw.scalar(draw.pick({0.0F, -0.0F, 6.0F, -2.5F, 0.25F, Limits::quiet_NaN()}));
  };
  if (draw.one_in(3)) {
    x = draw.sketch().node("Relu", {x});
  }
  if (draw.one_in(4)) {
    x = draw.sketch().node("Clip", {x, bound(), bound()});
  }
  if (draw.one_in(10)) {
    draw.sketch().output(x);
  }
  draw.sketch().output(convert(draw, "QuantizeLinear", x, parameters));
}

/// Follows integer sums with what lowering puts after them, or with something nearly like it.
void finish_sums(Generator& draw, Drawn sums, const Shape& by_column) {
  Sketch& sketch = draw.sketch();
  const auto operand_shape = [&] {
    return draw.one_in(6) ? draw.narrower(sums.shape) : draw.pick({by_column, by_column, Shape{}});
  };
  if (draw.one_in(2)) {
    Tensor bias(ElementType::kInt32, operand_shape());
    const auto size = draw.pick<Length>({5000, 5000, 5000, INT32_MAX});
    std::ranges::generate(bias.elements<std::int32_t>(),
                          [&] { return static_cast<std::int32_t>(draw.between(-size, size)); });
    sums.name = sketch.node("Add", {sums.name, sketch.constant(std::move(bias))});
  }
  if (draw.one_in(4)) {
    sketch.output(sums.name);
  }
  std::string x = sketch.node("Cast", {sums.name}, {{"to", 1}});
  if (draw.one_in(2)) {
    draw.finish({x, sums.shape});
    return;
  }
  Tensor scales(ElementType::kFloat32, operand_shape());
  const float size = draw.pick({0x1p-8F, 0x1p-11F, 0x1p-14F});
  std::ranges::generate(scales.elements<float>(), [&] { return draw_scale(draw, size); });
  x = sketch.node("Mul", {x, draw.one_in(3) ? sketch.input(scales) : sketch.constant(scales)});
  if (draw.one_in(3)) {
    x = sketch.node("Add", {x, draw.weights(operand_shape())});
  }
  finish_quantized(draw, x, draw_parameters(draw, draw_byte_type(draw), 0.125F));
}

/// Multiplies `a`, whose zero point may be left out, by drawn weights.
void draw_integer_product(Generator& draw, const std::string& a, const std::string& a_zero,
                          const Shape& shape) {
  const Length columns =
      draw.length(std::min<Length>(300, rest_of(2 * kWork, shape.element_count())));
  const ElementType type = draw_byte_type(draw);
  const std::vector inputs{
      a, draw.sketch().constant(draw_weights(draw, type, {shape.back(), columns})), a_zero,
      draw_weight_zeros(draw, type, columns)};
  finish_sums(draw,
              {draw.sketch().node("MatMulInteger", inputs),
               joined(shape.slice(0, shape.rank() - 1), {columns})},
              {columns});
}

void draw_integer_matmul(Generator& draw) {
  const Shape rows = draw.shape(draw.between(1, 2), 160);
  const Shape shape =
      joined(rows, {draw.length(std::min<Length>(1200, rest_of(kWork / 8, rows.element_count())))});
  const ElementType type = draw_byte_type(draw);
  const Shape zero_shape =
      draw.pick({Shape{}, Shape{1}, rows.rank() == 1 ? rows : joined(rows, {1})});
  const std::string a_zero = draw.one_in(4) ? "" : draw.sketch().input(draw.bits(type, zero_shape));
  draw_integer_product(draw, draw_activations(draw, type, shape), a_zero, shape);
}

void draw_dynamic_quantization(Generator& draw) {
  const Drawn x = draw.operand({draw.length(200), draw.length(400)});
  const std::vector outputs = draw.sketch().node_with_outputs(3, "DynamicQuantizeLinear", {x.name});
  for (const std::string& output : outputs) {
    draw.sketch().output(output);
  }
  draw_integer_product(draw, outputs[0], outputs[2], x.shape);
}

void draw_integer_conv(Generator& draw, Length groups, Length channels, Length filters,
                       Length widest_kernel) {
  Sketch& sketch = draw.sketch();
  const Length batch = draw.length(2);
  const Length columns = groups * filters;
  DrawnWindow window = draw_window(draw, widest_kernel, rest_of(kWork, batch * channels * columns));
  window.attributes.set("group", groups);
  const std::array types{draw_byte_type(draw), draw_byte_type(draw)};
  const std::vector inputs{
      draw_activations(draw, types[0], joined({batch, groups * channels}, window.input)),
      sketch.constant(draw_weights(draw, types[1], joined({columns, channels}, window.kernel))),
      draw.one_in(4) ? "" : sketch.input(draw.bits(types[0], {})),
      draw_weight_zeros(draw, types[1], columns)};
  finish_sums(draw,
              {sketch.node("ConvInteger", inputs, window.attributes),
               joined({batch, columns}, window.output)},
              joined({columns}, Shape::filled(window.output.rank(), 1)));
}

void draw_integer_conv(Generator& draw) {
  const Shape sizes{draw.pick<Length>({1, 1, 1, 2, 3}), draw.length(40), draw.length(80)};
  draw_integer_conv(draw, sizes[0], sizes[1], sizes[2], draw.pick<Length>({1, 4, 4}));
}

void draw_integer_depthwise(Generator& draw) {
  const Length channels = std::max<Length>(2, draw.length(140));
  draw_integer_conv(draw, channels, 1, 1, 5);
}

void draw_integer_pool(Generator& draw) {
  const Shape planes{draw.length(2), draw.length(130)};
  DrawnWindow window = draw_window(draw, 4, rest_of(kWork / 4, planes.element_count()));
  window.attributes.set("ceil_mode", draw.between(0, 1));
  const ElementType type = draw_byte_type(draw);
  const std::string x = draw.sketch().input(draw.bits(type, joined(planes, window.input)));
  if (draw.one_in(3)) {
    draw.sketch().output(draw.sketch().node("MaxPool", {x}, window.attributes));
    return;
  }
  const Parameters parameters = draw_parameters(draw, type, 0.125F);
  const std::string pooled = draw.sketch().node(
      "MaxPool", {convert(draw, "DequantizeLinear", x, parameters)}, window.attributes);
  if (draw.one_in(3)) {
    finish_quantized(draw, pooled,
                     draw.one_in(2) ? draw_parameters(draw, type, 0.125F) : parameters);
  } else {
    draw.sketch().output(convert(draw, "QuantizeLinear", pooled, parameters));
  }
}

void draw_quantized_sum(Generator& draw) {
  const auto summand = [&](const Shape& shape) {
    const Parameters parameters = draw_parameters(draw, draw_byte_type(draw), 0x1p-5F);
    const std::string bytes = convert(draw, "QuantizeLinear", draw.operand(shape).name, parameters);
    draw.sketch().output(bytes);
    const std::string x = convert(draw, "DequantizeLinear", bytes, parameters);
    if (draw.one_in(16)) {
      draw.sketch().output(x);
    }
    return x;
  };
  const Shape shape = draw.shape(draw.between(0, 4), 60'000);
  const std::string a = summand(shape);
  const std::string b =
      draw.one_in(16) ? a : summand(draw.one_in(6) ? draw.narrower(shape) : shape);
  const std::string sum = draw.sketch().node("Add", {a, b});
  finish_quantized(draw, sum, draw_parameters(draw, draw_byte_type(draw), 0x1p-4F));
}

constexpr std::array kIntegerFamilies = {
    ModelFamily{"integer matmul", "int8 gemm", draw_integer_matmul,
                "566cded0797f474845d07e3cd09d297a"},
    ModelFamily{"dynamic quantization", "quantize", draw_dynamic_quantization,
                "870973bc5031dd271ea88bfe3264736f"},
    ModelFamily{"integer conv", "int8 conv", draw_integer_conv, "0f05cdf874ea17d0d4281794d56703e0"},
    ModelFamily{"integer depthwise", "int8 depthwise", draw_integer_depthwise,
                "b48fef7a15e2c202ce4a71cf51d000e4"},
    ModelFamily{"integer pool", "int8 pool", draw_integer_pool, "3d4e8259402c831a7f4f81a3e1c150cf"},
    ModelFamily{"quantized sum", "int8 add", draw_quantized_sum,
                "25dad4009f434e02422b717c68e914ad"},
};

}  // namespace

std::span<const ModelFamily> integer_families() {
  return kIntegerFamilies;
}

}  // namespace samebit::diagnose
