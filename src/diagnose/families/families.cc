#include "diagnose/families/families.h"

#include <algorithm>

namespace samebit::diagnose {

Length rest_of(Length budget, Length used) {
  return budget / std::max<Length>(used, 1);
}

Shape joined(Shape front, const Shape& back) {
  front.append(back);
  return front;
}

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

Drawn draw_rows(Generator& draw) {
  return draw.operand(draw.shape(draw.between(1, 4), 40'000));
}

Length draw_axis(Generator& draw, const Shape& shape) {
  const auto rank = static_cast<Length>(shape.rank());
  return draw.one_in(2) ? -1 : draw.between(-rank, rank - 1);
}

}  // namespace samebit::diagnose
