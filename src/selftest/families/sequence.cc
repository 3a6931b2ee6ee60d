// Recurrent layers.

#include <algorithm>
#include <array>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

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

/// With sequence lengths or large batches, and now and then with a cell that has no kernel.
void draw_recurrent_layer(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const auto gates = draw.pick<Length>({1, 3, 3, 3, 4});
  const Length steps = draw.length(4);
  const Length size = draw.length(draw.one_in(3) ? 140 : 20);
  const Length batch = draw.length(std::min<Length>(100, rest_of(kWork / 16, size * size)));
  const Length inputs = draw.length(20);
  const Length layout = draw.between(0, 1);
  const std::string direction = draw.pick({"forward", "reverse", "bidirectional"});
  const Length directions = direction == "bidirectional" ? 2 : 1;
  const auto laid_out = [&](Length major, Length last) {
    return layout == 0 ? Shape{major, batch, last} : Shape{batch, major, last};
  };
  Tensor lengths(ElementType::kInt32, {batch});
  for (std::int32_t& length : lengths.elements<std::int32_t>()) {
    length = static_cast<std::int32_t>(draw.between(0, steps));
  }
  const std::vector names{
      draw.operand(laid_out(steps, inputs)).name,
      draw.weights({directions, gates * size, inputs}),
      draw.weights({directions, gates * size, size}),
      draw.one_in(4) ? std::string() : draw.weights({directions, 2 * gates * size}),
      draw.one_in(2) ? std::string() : sketch.input(lengths),
      draw.one_in(2) ? std::string() : draw.operand(laid_out(directions, size)).name};
  Attributes attributes{{"layout", layout}, {"direction", direction}};
  if (gates == 3) {
    attributes.set("linear_before_reset", draw.between(0, 1));
  }
  if (draw.one_in(12)) {
    attributes.set("clip", 0.5F);
  }
  const std::array<const char*, 5> op_types = {nullptr, "RNN", nullptr, "GRU", "LSTM"};
  for (const std::string& output :
       sketch.node_with_outputs(draw.between(1, 2), op_types[gates], names, attributes)) {
    sketch.output(output);
  }
}

constexpr std::array kSequenceFamilies = {
    ModelFamily{"lstm", "recurrent", draw_lstm, "bf82ad7fea56db35a84ef44c4afea7cb"},
    ModelFamily{"recurrent layer", "recurrent", draw_recurrent_layer,
                "c845081143dd381f5da1cb17a6c75025"},
};

}  // namespace

std::span<const ModelFamily> sequence_families() {
  return kSequenceFamilies;
}

}  // namespace samebit::diagnose
