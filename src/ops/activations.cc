// The non-linear functions between a network's layers.
#include <cstddef>
#include <cstdint>

#include "numerics/arithmetic.h"
#include "numerics/math.h"
#include "ops/elementwise.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

struct Relu : ElementFunction {
  static constexpr TypeSet kTypes = kFloatTypes | kSignedTypes;

  template <class T>
  T operator()(T x) const {
    return numerics::maximum<T>(x, 0);
  }
};

struct LeakyRelu : ElementFunction {
  static constexpr TypeSet kTypes = kFloatTypes;

  void read_attributes(Setup& setup) { alpha = setup.real("alpha", 0.01F); }

  template <class T>
  T operator()(T x) const {
    return x < 0 ? alpha * x : x;
  }

  float alpha = 0;
};

class Clip : public Operator {
 public:
  static void upgrade(Upgrade& upgrade) {
    if (upgrade.node().opset < 11) {
      upgrade.real_to_input("min", kLow);
      upgrade.real_to_input("max", kHigh);
    }
  }

  explicit Clip(Setup& setup) {
    setup.expect_inputs(1, 3);
    const ElementType type = setup.input(0, kNumberTypes);
    setup.optional_input(kLow, {type});
    setup.optional_input(kHigh, {type});
    setup.set_output(0, type);
  }

  void infer(Shapes& shapes) const override {
    for (const std::size_t bound : {kLow, kHigh}) {
      if (shapes.has_input(bound) && shapes.input(bound).element_count() != 1) {
        fail(ErrorCode::kRunFailed, "{} has shape {}, but must be a single number",
             bound == kLow ? "min" : "max", shapes.input(bound));
      }
    }
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    dispatch_number(input.type(), [&]<class T>() {
      const auto bound = [&](std::size_t index, T fallback) {
        return context.has_input(index) ? context.input(index).elements<T>()[0] : fallback;
      };
      const T low = bound(kLow, numerics::kLowest<T>);
      const T high = bound(kHigh, numerics::kHighest<T>);
      map_elements<T>(input, context.output(0), context.threads(), [low, high](T x) {
        return numerics::minimum(numerics::maximum(x, low), high);
      });
    });
  }

 private:
  static constexpr std::size_t kLow = 1;
  static constexpr std::size_t kHigh = 2;
};

}  // namespace

void register_activations(Registry& registry) {
  registry.add<Clip>("Clip");
  registry.add<Unary<LeakyRelu>>("LeakyRelu");
  registry.add<Unary<Relu>>("Relu");
  registry.add<Unary<MathFunction<numerics::sigmoid, numerics::sigmoid>>>("Sigmoid");
  registry.add<Unary<MathFunction<numerics::tanh, numerics::tanh>>>("Tanh");
}

}  // namespace samebit::ops
