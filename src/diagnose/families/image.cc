// Convolutions, pooling and resampling.

#include <algorithm>
#include <array>
#include <utility>

#include "diagnose/families/families.h"

namespace samebit::diagnose {
namespace {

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
    ModelFamily{"general conv", "conv", draw_general_conv, "7974a5ebc43f9c631f2ff444246d11e0"},
    ModelFamily{"pointwise conv", "pointwise conv", draw_pointwise_conv,
                "fcb8eb9d5c2222842975ce3374a2c9d2"},
    ModelFamily{"depthwise conv", "depthwise", draw_depthwise_conv,
                "8dd5cc2b62eebcda410023615d5ceb9a"},
    ModelFamily{"pool", "pool", draw_pool, "44234db5e5cc05d5a4e4ca93ec577668"},
    ModelFamily{"residual network", "depthwise", draw_residual_network,
                "a0135584a27df44e32c8dc26dcafa936"},
};

}  // namespace

std::span<const ModelFamily> image_families() {
  return kFamilies;
}

}  // namespace samebit::diagnose
