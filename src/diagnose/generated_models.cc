// A change to what any seed draws changes the standard fingerprints in selftest.cc.

#include "diagnose/generated_models.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ops/matmul.h"

namespace samebit::diagnose {
namespace {

using Length = std::int64_t;

/// Multiplications in a model: enough to be shared among three threads, few enough for an emulator.
constexpr Length kWork = 600'000;

Length rest_of(Length budget, Length used) {
  return budget / std::max<Length>(used, 1);
}

Shape joined(Shape front, const Shape& back) {
  front.append(back);
  return front;
}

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

struct DrawnWindow {
  Shape input;
  Shape output;
  Shape kernel;
  Attributes attributes;
};

/// Spatial axes whose outputs times taps come to about `budget` at most.
DrawnWindow draw_window(Generator& draw, Length widest_kernel, Length budget) {
  const Length rank = draw.one_in(4) ? 1 : 2;
  DrawnWindow window;
  Ints strides;
  Ints dilations;
  Ints pads(2 * rank);
  for (Length axis = 0; axis < rank; ++axis) {
    const Length kernel = draw.between(1, widest_kernel);
    strides.push_back(draw.pick<Length>({1, 1, 1, 2, 3}));
    dilations.push_back(draw.pick<Length>({1, 1, 1, 2}));
    pads[axis] = draw.between(0, kernel - 1);
    pads[axis + rank] = draw.between(0, kernel - 1);
    const Length output =
        draw.between(1, std::clamp<Length>(budget / kernel, 1, rank == 1 ? 300 : 18));
    const Length reach = (kernel - 1) * dilations.back() + 1 - pads[axis] - pads[axis + rank];
    const Length input = std::max<Length>(
        1, (output - 1) * strides.back() + reach + draw.between(0, strides.back() - 1));
    window.input.push_back(input);
    window.output.push_back((input - reach) / strides.back() + 1);
    window.kernel.push_back(kernel);
    budget /= output * kernel;
  }
  window.attributes = {{"strides", strides},
                       {"dilations", dilations},
                       {"pads", pads},
                       {"kernel_shape", Ints(window.kernel.begin(), window.kernel.end())}};
  return window;
}

void draw_conv(Generator& draw, Length groups, Length channels, Length filters,
               Length widest_kernel) {
  const Length batch = draw.length(2);
  DrawnWindow window =
      draw_window(draw, widest_kernel, rest_of(kWork, batch * groups * channels * filters));
  window.attributes.set("group", groups);
  const std::vector inputs{draw.operand(joined({batch, groups * channels}, window.input)).name,
                           draw.weights(joined({groups * filters, channels}, window.kernel)),
                           draw.one_in(4) ? std::string() : draw.weights({groups * filters})};
  draw.finish({draw.sketch().node("Conv", inputs, window.attributes),
               joined({batch, groups * filters}, window.output)});
}

void draw_general_conv(Generator& draw) {
  const Shape sizes{draw.pick<Length>({1, 1, 1, 2, 3}), draw.length(70), draw.length(70)};
  draw_conv(draw, sizes[0], sizes[1], sizes[2], 4);
}

void draw_pointwise_conv(Generator& draw) {
  const Shape image{draw.length(2), draw.length(300), draw.length(13), draw.length(13)};
  const Length filters = draw.length(std::min<Length>(200, rest_of(kWork, image.element_count())));
  const std::vector inputs{draw.operand(image).name, draw.weights({filters, image[1], 1, 1}),
                           draw.weights({filters})};
  draw.finish({draw.sketch().node("Conv", inputs), {image[0], filters, image[2], image[3]}});
}

void draw_depthwise_conv(Generator& draw) {
  const Length channels = draw.between(1, 120);
  draw_conv(draw, channels, 1, 1, draw.one_in(8) ? 20 : 5);
}

void draw_pool(Generator& draw) {
  const Shape planes{draw.length(2), draw.length(120)};
  DrawnWindow window = draw_window(draw, 4, rest_of(kWork / 2, planes.element_count()));
  const bool averages = draw.one_in(2);
  const bool rounds_up = draw.one_in(3);
  window.attributes.set("ceil_mode", rounds_up ? 1 : 0);
  if (averages) {
    window.attributes.set("count_include_pad", draw.between(0, 1));
  }
  const std::string pooled =
      draw.sketch().node(averages ? "AveragePool" : "MaxPool",
                         {draw.operand(joined(planes, window.input)).name}, window.attributes);
  if (rounds_up) {
    draw.sketch().output(pooled);
  } else {
    draw.finish({pooled, joined(planes, window.output)});
  }
}

void draw_lstm(Generator& draw) {
  const Length steps = draw.length(5);
  const Length batch = draw.length(8);
  const Length inputs = draw.length(270);
  const Length size = draw.between(1, draw.one_in(8) && batch < 3 ? 270 : 40);
  const Length layout = draw.between(0, 1);
  const std::string direction = draw.pick({"forward", "reverse", "bidirectional"});
  const Length directions = direction == "bidirectional" ? 2 : 1;
  const auto laid_out = [&](Length major, Length last) {
    return layout == 0 ? Shape{major, batch, last} : Shape{batch, major, last};
  };
  const auto state = [&] {
    return draw.one_in(3) ? std::string() : draw.operand(laid_out(directions, size)).name;
  };
  const std::vector names{draw.operand(laid_out(steps, inputs)).name,
                          draw.weights({directions, 4 * size, inputs}),
                          draw.weights({directions, 4 * size, size}),
                          draw.one_in(4) ? std::string() : draw.weights({directions, 8 * size}),
                          std::string(),
                          state(),
                          state()};
  for (const std::string& output : draw.sketch().node_with_outputs(
           draw.between(1, 3), "LSTM", names,
           {{"hidden_size", size}, {"layout", layout}, {"direction", direction}})) {
    draw.sketch().output(output);
  }
}

/// An operand with an axis, whose size allows rows longer than a block of rule 3.
Drawn draw_rows(Generator& draw) {
  return draw.operand(draw.shape(draw.between(1, 4), 40'000));
}

Length draw_axis(Generator& draw, const Shape& shape) {
  const auto rank = static_cast<Length>(shape.rank());
  return draw.one_in(2) ? -1 : draw.between(-rank, rank - 1);
}

void draw_softmax(Generator& draw) {
  const Drawn x = draw_rows(draw);
  const std::string scores =
      draw.sketch().node("Mul", {x.name, draw.scalar(draw.pick({1.0F, 30.0F, 200.0F}))});
  draw.finish(
      {draw.sketch().node("Softmax", {scores}, {{"axis", draw_axis(draw, x.shape)}}), x.shape});
}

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

void draw_sum(Generator& draw) {
  const Drawn x = draw_rows(draw);
  if (x.shape.rank() >= 2 && draw.one_in(3)) {
    draw.sketch().output(draw.sketch().node("GlobalAveragePool", {x.name}));
    return;
  }
  Ints axes;
  for (Length axis = 0; std::cmp_less(axis, x.shape.rank()); ++axis) {
    if (draw.one_in(2)) {
      axes.push_back(axis);
    }
  }
  const std::string op_type = draw.pick({"ReduceSum", "ReduceMean"});
  const Attributes attributes{{"keepdims", draw.between(0, 1)},
                              {"noop_with_empty_axes", draw.one_in(4) ? 1 : 0}};
  draw.sketch().output(draw.sketch().node(op_type, {x.name, draw.integers(axes)}, attributes));
}

void draw_chain(Generator& draw) {
  draw.finish(draw.follow(draw.operand(draw.shape(draw.between(0, 4), 30'000)), 5));
}

/// Each function on numbers of every exponent, and on ordinary ones.
void draw_functions(Generator& draw) {
  Sketch& sketch = draw.sketch();
  for (const std::string& x : {sketch.input(draw.bits(ElementType::kFloat32, {500})),
                               sketch.node("Mul", {sketch.input(draw.floats({500})),
                                                   draw.scalar(draw.pick({1.0F, 14.0F}))})}) {
    const std::string wide = sketch.node("Cast", {x}, {{"to", 11}});
    for (const char* function : {"Exp", "Erf", "Tanh", "Sigmoid", "Sqrt", "Log", "Sin", "Cos"}) {
      sketch.output(sketch.node(function, {x}));
      sketch.output(sketch.node(function, {wide}));
    }
    sketch.output(sketch.node("Pow", {sketch.node("Abs", {x}), draw.weights({500})}));
    for (const ElementType type :
         {ElementType::kFloat16, ElementType::kBFloat16, ElementType::kFloat8E4M3FN,
          ElementType::kInt32, ElementType::kUInt8, ElementType::kInt64, ElementType::kString}) {
      sketch.output(sketch.node("Cast", {x}, {{"to", static_cast<Length>(type)}}));
    }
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

/// Convolutions that read earlier results at random, so that buffers live for different spans.
void draw_residual_network(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape shape{draw.between(1, 2), draw.between(1, 20), draw.between(1, 8),
                    draw.between(1, 8)};
  std::vector values{draw.operand(shape).name};
  const auto earlier = [&] { return values[draw.between(0, std::ssize(values) - 1)]; };
  for (Length layer = draw.between(2, 8); layer > 0; --layer) {
    const Length groups = draw.pick<Length>({1, shape[1]});
    std::string y =
        sketch.node("Conv", {values.back(), draw.weights({shape[1], shape[1] / groups, 3, 3})},
                    {{"pads", Ints(4, 1)}, {"group", groups}});
    if (draw.one_in(3)) {
      y = sketch.node("Mul",
                      {y, sketch.node("Sigmoid", {sketch.node("GlobalAveragePool", {earlier()})})});
    }
    values.push_back(sketch.node("Tanh", {sketch.node("Add", {y, earlier()})}));
  }
  sketch.output(earlier());
  sketch.output(
      sketch.node("Flatten", {sketch.node("Concat", {earlier(), values.back()}, {{"axis", 1}})}));
}

constexpr std::array kFamilies = {
    ModelFamily{"matmul", "gemm", draw_matmul},
    ModelFamily{"single row", "gemv", draw_single_row},
    ModelFamily{"batched matmul", "batched gemm", draw_batched_matmul},
    ModelFamily{"gemm", "gemm", draw_gemm},
    ModelFamily{"integer matmul", "int8 gemm", draw_integer_matmul},
    ModelFamily{"dynamic quantization", "quantize", draw_dynamic_quantization},
    ModelFamily{"general conv", "conv", draw_general_conv},
    ModelFamily{"pointwise conv", "pointwise conv", draw_pointwise_conv},
    ModelFamily{"depthwise conv", "depthwise", draw_depthwise_conv},
    ModelFamily{"pool", "pool", draw_pool},
    ModelFamily{"lstm", "lstm", draw_lstm},
    ModelFamily{"softmax", "softmax", draw_softmax},
    ModelFamily{"layer normalization", "layer normalization", draw_layer_normalization},
    ModelFamily{"spelled out normalization", "layer normalization", draw_spelled_out_normalization},
    ModelFamily{"sum", "sum", draw_sum},
    ModelFamily{"elementwise chain", "elementwise", draw_chain},
    ModelFamily{"math functions", "elementwise", draw_functions},
    ModelFamily{"attention", "copy", draw_attention},
    ModelFamily{"residual network", "depthwise", draw_residual_network},
};

}  // namespace

Sketch ModelFamily::generate(std::uint64_t seed) const {
  for (const char letter : name) {
    seed = seed * 131 + static_cast<unsigned char>(letter);
  }
  Generator generator(seed);
  draw(generator);
  return std::move(generator.sketch());
}

std::span<const ModelFamily> model_families() {
  return kFamilies;
}

}  // namespace samebit::diagnose
