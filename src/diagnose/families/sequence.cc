// Recurrent layers.

#include <algorithm>
#include <array>
#include <utility>

#include "diagnose/families/families.h"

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

constexpr std::array kFamilies = {
    ModelFamily{"lstm", "lstm", draw_lstm, "bf82ad7fea56db35a84ef44c4afea7cb"},
};

}  // namespace

std::span<const ModelFamily> sequence_families() {
  return kFamilies;
}

}  // namespace samebit::diagnose
