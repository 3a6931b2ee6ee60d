// Convolutions, pooling and resampling.

#include <algorithm>
#include <array>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

/// Weights that now and then are not constant.
std::string draw_parameter(Generator& draw, const Shape& shape) {
  return draw.one_in(8) ? draw.operand(shape).name : draw.weights(shape);
}

/// Follows an image with BatchNormalization or an activation of several nodes, or just finishes.
void finish_image(Generator& draw, Drawn image) {
  if (draw.one_in(4)) {
    const Shape channels{image.shape[1]};
    const std::vector inputs{image.name, draw.weights(channels), draw.weights(channels),
                             draw_parameter(draw, channels),
                             draw.sketch().node("Abs", {draw.weights(channels)})};
    image.name = draw.sketch().node("BatchNormalization", inputs);
  }
  draw.finish(draw.one_in(3) ? draw_activation(draw, image) : image);
}

void draw_conv(Generator& draw, Length groups, Length channels, Length filters,
               Length widest_kernel) {
  const Length batch = draw.length(2);
  DrawnWindow window =
      draw_window(draw, widest_kernel, rest_of(kWork, batch * groups * channels * filters));
  window.attributes.set("group", groups);
  const std::vector inputs{
      draw.operand(joined({batch, groups * channels}, window.input)).name,
      draw_parameter(draw, joined({groups * filters, channels}, window.kernel)),
      draw.one_in(4) ? std::string() : draw_parameter(draw, {groups * filters})};
  finish_image(draw, {draw.sketch().node("Conv", inputs, window.attributes),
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

/// The windows of mobile networks, three taps across, on rows that hold several tiles.
void draw_narrow_depthwise_conv(Generator& draw) {
  const Length channels = draw.between(8, 70);
  const Length stride = draw.between(1, 2);
  const Shape weights{channels, 1, draw.between(1, 3), 3};
  const Shape output{draw.length(2), channels, draw.between(3, 6), draw.between(4, 24)};
  const Ints pads{draw.between(0, 1), draw.between(0, 1), draw.between(0, 1), draw.between(0, 1)};
  const auto input_length = [&](std::size_t axis) {
    return (output[2 + axis] - 1) * stride + weights[2 + axis] - pads[axis] - pads[2 + axis];
  };
  const std::vector inputs{
      draw.operand({output[0], channels, input_length(0), input_length(1)}).name,
      draw.weights(weights), draw.one_in(4) ? std::string() : draw.weights({channels})};
  const Attributes attributes{
      {"group", channels}, {"pads", pads}, {"strides", Ints{stride, stride}}};
  finish_image(draw, {draw.sketch().node("Conv", inputs, attributes), output});
}

void draw_grouped_conv(Generator& draw) {
  const Shape sizes{draw.between(2, 20), draw.between(1, 9), draw.between(1, 9)};
  draw_conv(draw, sizes[0], sizes[1], sizes[2], 4);
}

/// Now and then with one attribute that must keep it from Winograd's method.
void draw_winograd_conv(Generator& draw) {
  const Length channels = draw.one_in(6) ? draw.between(250, 270) : draw.between(15, 40);
  const Length filters = draw.between(15, channels < 100 && draw.one_in(3) ? 140 : 40);
  const Length batch = draw.one_in(4) ? draw.length(2) : 1;
  const Length pixels = std::max<Length>(rest_of(kWork / 2, batch * channels * filters), 1);
  const Length height = draw.between(1, std::min<Length>(pixels, 24));
  const Shape output{batch, filters, height,
                     draw.between(1, std::min<Length>(pixels / height, 40))};
  const Ints pads{draw.between(0, 1), draw.between(0, 1), draw.between(0, 1), draw.between(0, 1)};
  const Length dilation = draw.one_in(12) ? 2 : 1;
  const Shape input{batch, channels, output[2] + 2 * dilation - pads[0] - pads[2],
                    output[3] + 2 - pads[1] - pads[3]};
  const std::vector inputs{draw.operand(input).name,
                           draw_parameter(draw, {filters, channels, 3, 3}),
                           draw.one_in(4) ? std::string() : draw.weights({filters})};
  const Attributes attributes{
      {"pads", pads}, {"dilations", Ints{dilation, 1}}, {"kernel_shape", Ints{3, 3}}};
  finish_image(draw, {draw.sketch().node("Conv", inputs, attributes), output});
}

/// Has the shape for Winograd's method, but mostly a tap that is zero throughout.
void draw_masked_conv(Generator& draw) {
  const Shape image{1, draw.between(16, 24), draw.between(1, 9), draw.between(1, 9)};
  Tensor weights = draw.floats({draw.between(16, 40), image[1], 3, 3}).clone();
  const Length first_unused = draw.between(1, 8);
  const std::span<float> elements = weights.elements<float>();
  for (Length index = 0; index < weights.size(); ++index) {
    elements[index] = index % 9 < first_unused ? elements[index] : index % 2 == 0 ? 0.0F : -0.0F;
  }
  if (draw.one_in(4)) {
    std::ranges::fill(elements.last(9), 0.5F);
  }
  const std::vector inputs{draw.operand(image).name, draw.one_in(4)
                                                         ? draw.sketch().input(weights)
                                                         : draw.sketch().constant(weights)};
  finish_image(draw, {draw.sketch().node("Conv", inputs, {{"pads", Ints(4, 1)}}),
                      {1, weights.shape()[0], image[2], image[3]}});
}

void draw_signal_conv(Generator& draw) {
  const Shape weights{draw.between(15, 160), 1, draw.between(1, 33)};
  const Shape output{draw.length(3), weights[0], draw.between(1, draw.one_in(4) ? 600 : 70)};
  const Length stride = draw.between(1, 6);
  const Length dilation = draw.between(1, 3);
  const Length length =
      (output[2] - 1) * stride + (weights[2] - 1) * dilation + draw.between(1, stride);
  const std::vector inputs{draw.operand({output[0], 1, length}).name, draw.weights(weights),
                           draw.one_in(4) ? std::string() : draw.weights({weights[0]})};
  const Attributes attributes{{"strides", Ints{stride}}, {"dilations", Ints{dilation}}};
  finish_image(draw, {draw.sketch().node("Conv", inputs, attributes), output});
}

void draw_solid_conv(Generator& draw) {
  const Shape sizes{draw.between(1, 2), draw.between(1, 2), draw.length(30), draw.length(20)};
  const auto [batch, groups, channels, filters] =
      std::array{sizes[0], sizes[1], sizes[2], sizes[3]};
  Shape input{batch, groups * channels};
  Shape kernel;
  Ints strides;
  Ints pads(6);
  for (Length axis = 0; axis < 3; ++axis) {
    kernel.push_back(draw.between(1, 3));
    input.push_back(draw.between(2 * kernel.back() - 1, 5));
    strides.push_back(draw.between(1, 2));
    pads[axis] = draw.between(0, 1);
    pads[axis + 3] = draw.between(0, 1);
  }
  const std::vector inputs{draw.operand(input).name,
                           draw.weights(joined({groups * filters, channels}, kernel)),
                           draw.weights({groups * filters})};
  const Attributes attributes{{"group", groups},
                              {"strides", strides},
                              {"pads", pads},
                              {"dilations", Ints{draw.between(1, 2), 1, 1}}};
  draw.sketch().output(draw.sketch().node("Conv", inputs, attributes));
}

/// Undoes a drawn window, so its result has the size of that window's input.
void draw_upsampling_conv(Generator& draw) {
  const Shape image{draw.length(2), draw.length(30), draw.length(3), draw.length(200)};
  const Ints kernel{draw.between(1, 3), draw.between(1, 4)};
  const Length filters = draw.one_in(3) ? 1 : draw.length(24);
  const Shape input{image[0], image[1], std::max<Length>(image[2], 1),
                    std::max<Length>(image[3], 1)};
  const std::vector inputs{draw.operand(input).name,
                           draw.weights({input[1], filters, kernel[0], kernel[1]}),
                           draw.one_in(4) ? std::string() : draw_parameter(draw, {filters})};
  finish_image(draw, {draw.sketch().node("ConvTranspose", inputs, {{"strides", kernel}}),
                      {input[0], filters, input[2] * kernel[0], input[3] * kernel[1]}});
}

void draw_transposed_conv(Generator& draw) {
  const Shape sizes{draw.length(2), draw.pick<Length>({1, 1, 2, 3}),
                    draw.length(draw.one_in(6) ? 270 : 30), draw.length(20)};
  const auto [batch, groups, channels, filters] =
      std::array{sizes[0], sizes[1], sizes[2], sizes[3]};
  DrawnWindow window =
      draw_window(draw, 4, std::min<Length>(300, rest_of(kWork / 2, sizes.element_count())));
  window.attributes.set("group", groups);
  window.attributes.set("output_shape", Ints(window.input.begin(), window.input.end()));
  const std::vector inputs{
      draw.operand(joined({batch, groups * channels}, window.output)).name,
      draw.weights(joined({groups * channels, filters}, window.kernel)),
      draw.one_in(4) ? std::string() : draw_parameter(draw, {groups * filters})};
  finish_image(draw, {draw.sketch().node("ConvTranspose", inputs, window.attributes),
                      joined({batch, groups * filters}, window.input)});
}

void draw_resize(Generator& draw) {
  const Drawn x = draw.operand(
      {draw.between(1, 2), draw.between(1, 20), draw.between(1, 12), draw.between(1, 12)});
  Ints sizes;
  for (std::size_t axis = 0; axis < x.shape.rank(); ++axis) {
    sizes.push_back(draw.one_in(axis < 2 ? 8 : 2) ? draw.between(1, 24) : x.shape[axis]);
  }
  const Attributes attributes{
      {"mode", std::string(draw.pick({"nearest", "linear", "cubic"}))},
      {"coordinate_transformation_mode",
       std::string(draw.pick({"half_pixel", "align_corners", "asymmetric"}))}};
  draw.finish({draw.sketch().node("Resize", {x.name, "", "", draw.integers(sizes)}, attributes),
               Shape(sizes)});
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

constexpr std::array kImageFamilies = {
    ModelFamily{"general conv", "conv", draw_general_conv, "677fc44d61c6f190935f9e2864fb0f3c"},
    ModelFamily{"pointwise conv", "pointwise conv", draw_pointwise_conv,
                "5ea39c0acdb6b4beade6b4d766272e3b"},
    ModelFamily{"depthwise conv", "depthwise", draw_depthwise_conv,
                "23ce36fa5f7bbb3e860a435bfebc5fa9"},
    ModelFamily{"narrow depthwise conv", "depthwise", draw_narrow_depthwise_conv,
                "6f815533f61eadb941bcc2345af85a07"},
    ModelFamily{"grouped conv", "depthwise", draw_grouped_conv, "fe40c7a671357ef0ebc9d9295a45c743"},
    ModelFamily{"winograd conv", "winograd", draw_winograd_conv,
                "36de13563300d87ea3f0f3f6bdc3c39a"},
    ModelFamily{"masked conv", "conv", draw_masked_conv, "ea6da72f75b8bdcef96193ad58058075"},
    ModelFamily{"signal conv", "signal conv", draw_signal_conv, "b8ada863de5f1b78bcd880e43a9a9bee"},
    ModelFamily{"solid conv", "conv", draw_solid_conv, "c6953332820cccb0d2b00f490a360c13"},
    ModelFamily{"transposed conv", "transposed conv", draw_transposed_conv,
                "b18ccffb34f9d0dcb58215ba84f31961"},
    ModelFamily{"upsampling conv", "transposed conv", draw_upsampling_conv,
                "dd73a5cac339a2f2f0f539ffc1abe14a"},
    ModelFamily{"resize", "resize", draw_resize, "2d22188974cff2e8543a03ca4b06ea7e"},
    ModelFamily{"pool", "pool", draw_pool, "c98edd442a1568d7ae22452288309343"},
    ModelFamily{"residual network", "depthwise", draw_residual_network,
                "61638d70842ea17abda75841a0411a96"},
};

}  // namespace

std::span<const ModelFamily> image_families() {
  return kImageFamilies;
}

}  // namespace samebit::diagnose
