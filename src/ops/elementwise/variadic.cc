// Operators that fold any number of broadcast inputs, from left to right: Max, Min, Sum and Mean.
#include <cstring>

#include "numerics/arithmetic.h"
#include "ops/core/registry.h"
#include "ops/elementwise/elementwise.h"

namespace samebit::ops {
namespace {

struct Max : ElementFunction {
  template <class T>
  T operator()(T a, T b) const {
    return numerics::maximum(a, b);
  }
};

struct Min : ElementFunction {
  template <class T>
  T operator()(T a, T b) const {
    return numerics::minimum(a, b);
  }
};

struct Sum : ElementFunction {
  static constexpr TypeSet kTypes = kFloatTypes;

  template <class T>
  T operator()(T a, T b) const {
    return a + b;
  }
};

template <class Function>
class Variadic : public Operator {
 public:
  explicit Variadic(Setup& setup, std::optional<Primitive> primitive = {}) : primitive_(primitive) {
    setup.expect_inputs(setup.input_count());
    setup.set_output(0, setup.common_type(Function::kTypes));
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, broadcast_inputs(shapes)); }

  void run(Context& context) const override {
    Tensor& output = context.output(0);
    if (context.input_count() == 1) {
      std::memcpy(output.data(), context.input(0).data(), output.byte_size());
    }
    for (std::size_t index = 1; index < context.input_count(); ++index) {
      const Tensor& so_far = index == 1 ? context.input(0) : output;
      dispatch_for<Function>(output.type(), [&]<class T>() {
        map_pairs<T>(so_far, context.input(index), output, context.threads(), Function());
      });
    }
  }

  Expression program(const KnownInputs& inputs) const override {
    return primitive_ && inputs.count() == 2
               ? Expression(*primitive_, Expression::input(0), Expression::input(1))
               : Expression();
  }

 private:
  std::optional<Primitive> primitive_;
};

class Mean : public Variadic<Sum> {
 public:
  using Variadic::Variadic;

  void run(Context& context) const override {
    Variadic::run(context);
    Tensor& output = context.output(0);
    dispatch_float(output.type(), [&]<class T>() {
      const auto count = static_cast<T>(context.input_count());
      map_elements<T>(output, output, context.threads(), [count](T sum) { return sum / count; });
    });
  }
};

}  // namespace

void register_variadic(Registry& registry) {
  registry.add<Variadic<Max>, Primitive::kMax>("Max");
  registry.add<Mean>("Mean");
  registry.add<Variadic<Min>, Primitive::kMin>("Min");
  registry.add<Variadic<Sum>, Primitive::kAdd>("Sum");
}

}  // namespace samebit::ops
