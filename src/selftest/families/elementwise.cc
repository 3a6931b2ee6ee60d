// Elementwise nodes and the math functions.

#include <array>
#include <utility>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

void draw_chain(Generator& draw) {
  draw.finish(draw.follow(draw.operand(draw.shape(draw.between(0, 4), 30'000)), 5));
}

/// Steps with one number each, which a kernel takes several at a time.
void draw_affine_steps(Generator& draw) {
  const Drawn x = draw.operand(draw.shape(draw.between(0, 3), 5000));
  std::vector<std::string> results{x.name};
  for (Length count = draw.between(2, 9); count > 0; --count) {
    const std::string op_type = draw.pick({"Mul", "Add", "Max", "Min"});
    std::vector inputs{results.back(),
                       draw.scalar(draw.pick({0.0F, -0.0F, 1.0F, -0.7F, 0.3F, 3.0F}))};
    if (draw.one_in(3)) {
      std::swap(inputs[0], inputs[1]);
    }
    results.push_back(draw.sketch().node(op_type, inputs));
  }
  const std::string& earlier = results[draw.between(0, std::ssize(results) - 1)];
  draw.sketch().output(draw.one_in(2) ? results.back()
                                      : draw.sketch().node("Mul", {earlier, results.back()}));
}

/// Many short rows against one that they share, which a kernel takes several at a time.
void draw_shared_row(Generator& draw) {
  const Length columns = draw.between(2, 70);
  const std::vector inputs{draw.operand({draw.between(24, 200), columns}).name,
                           draw.weights({columns})};
  for (const char* op_type : {"Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu", "Pow"}) {
    draw.sketch().output(draw.sketch().node(op_type, inputs));
  }
}

void draw_activations(Generator& draw) {
  Drawn x = draw.operand(draw.shape(draw.between(0, 4), 10'000));
  if (x.shape.rank() > 0 && draw.one_in(4)) {
    const std::string op_type = draw.pick({"BiasGelu", "FastGelu", "QuickGelu"});
    const std::vector inputs = op_type == "QuickGelu"
                                   ? std::vector{x.name}
                                   : std::vector{x.name, draw.weights({x.shape.back()})};
    x.name = draw.sketch().node("com.microsoft." + op_type, inputs);
  }
  draw.finish(draw_activation(draw, draw.follow(x, 1)));
}

/// Each function on numbers of every exponent, and on ordinary ones.
void draw_functions(Generator& draw) {
  Sketch& sketch = draw.sketch();
  for (const std::string& x : {sketch.input(draw.bits(ElementType::kFloat32, {500})),
                               sketch.node("Mul", {sketch.input(draw.floats({500})),
                                                   draw.scalar(draw.pick({1.0F, 14.0F}))})}) {
    const std::string wide = sketch.node("Cast", {x}, {{"to", 11}});
    for (const char* function : {"Exp", "Erf", "Tanh", "Sigmoid", "Sqrt", "Log", "Sin", "Cos",
                                 "Floor", "Ceil", "Round", "Softplus", "Mish"}) {
      sketch.output(sketch.node(function, {x}));
      sketch.output(sketch.node(function, {wide}));
    }
    sketch.output(sketch.node("Pow", {sketch.node("Abs", {x}), draw.weights({500})}));
    sketch.output(sketch.node("Pow", {x, draw.scalar(draw.pick({-1.0F, 0.0F, 0.5F, 4.0F}))}));
    sketch.output(
        sketch.node("Pow", {sketch.node("Abs", {x}), sketch.node("Round", {draw.weights({500})})}));
    for (const ElementType type :
         {ElementType::kFloat16, ElementType::kBFloat16, ElementType::kFloat8E4M3FN,
          ElementType::kInt32, ElementType::kUInt8, ElementType::kInt64, ElementType::kString}) {
      sketch.output(sketch.node("Cast", {x}, {{"to", static_cast<Length>(type)}}));
    }
  }
}

/// Every kind of float16, and the numbers that lie halfway between two of them.
void draw_half_casts(Generator& draw) {
  Sketch& sketch = draw.sketch();
  const Shape shape = draw.shape(draw.between(0, 3), 20'000);
  const auto to_half = [&](const std::string& x) {
    return sketch.node("Cast", {x}, {{"to", static_cast<Length>(ElementType::kFloat16)}});
  };
  const std::string wide =
      sketch.node("Cast", {sketch.input(draw.bits(ElementType::kFloat16, shape))},
                  {{"to", static_cast<Length>(ElementType::kFloat32)}});
  sketch.output(wide);
  sketch.output(to_half(sketch.node("Mul", {wide, draw.scalar(draw.pick({1.5F, 0.5F, 0.999F}))})));
  sketch.output(to_half(draw.operand(shape).name));
}

constexpr std::array kElementwiseFamilies = {
    ModelFamily{"half casts", "half cast", draw_half_casts, "3a7e0711bbe2bdf647598db9f7be688a"},
    ModelFamily{"elementwise chain", "elementwise", draw_chain, "553ec19aea5b364e29a7839a2c64c3c5"},
    ModelFamily{"affine steps", "elementwise", draw_affine_steps,
                "7e62c0cbcfda0cd3a4b949a1558dfc53"},
    ModelFamily{"shared row", "elementwise", draw_shared_row, "e0c9e5886188a69256857752768e5046"},
    ModelFamily{"activations", "elementwise", draw_activations, "8d4df01f30d3b4c07a3258c8ba21aae0"},
    ModelFamily{"math functions", "elementwise", draw_functions,
                "93085a96f07825bc02eadfe5f1c4d273"},
};

}  // namespace

std::span<const ModelFamily> elementwise_families() {
  return kElementwiseFamilies;
}

}  // namespace samebit::diagnose
