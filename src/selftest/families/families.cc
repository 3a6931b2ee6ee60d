#include "selftest/families/families.h"

#include <algorithm>

#include "ops/core/broadcast.h"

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

Drawn draw_activation(Generator& draw, const Drawn& x) {
  Sketch& sketch = draw.sketch();
  const Length kind = draw.between(0, 9);
  if (kind == 0) {
    const std::string form = draw.pick({"none", "tanh"});
    return {sketch.node("Gelu", {x.name}, {{"approximate", form}}), x.shape};
  }
  if (kind <= 2) {
    const std::string op_type = draw.pick({"LeakyRelu", "HardSigmoid", "Swish"});
    return {sketch.node(op_type, {x.name}, kind == 1 ? Attributes{{"alpha", -0.3F}} : Attributes()),
            x.shape};
  }
  if (kind == 3) {
    return {sketch.node("HardSwish", {x.name}), x.shape};
  }
  if (kind == 4) {
    return {sketch.node("PRelu", {x.name, draw.weights(draw.narrower(x.shape))}), x.shape};
  }
  // Branches that meet again, in any order.
  std::vector<Drawn> branches;
  for (Length count = draw.between(1, 5); count > 0; --count) {
    branches.push_back(draw.follow(branches.empty() || draw.one_in(2) ? x : branches.back(), 2));
  }
  Drawn result = x;
  for (const Drawn& branch : branches) {
    const std::string op_type = draw.pick({"Mul", "Add", "Sum", "Sub"});
    result = {sketch.node(op_type, {result.name, branch.name}),
              ops::broadcast(result.shape, branch.shape)};
  }
  return result;
}

Drawn draw_rows(Generator& draw) {
  return draw.operand(draw.shape(draw.between(1, 4), 40'000));
}

Length draw_axis(Generator& draw, const Shape& shape) {
  const auto rank = static_cast<Length>(shape.rank());
  return draw.one_in(2) ? -1 : draw.between(-rank, rank - 1);
}

}  // namespace samebit::diagnose
