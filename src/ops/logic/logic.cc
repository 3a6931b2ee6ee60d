// Operators on truth values: And, Or, Xor, Not, and Where, which chooses by them.
#include <cstddef>
#include <cstdint>
#include <functional>

#include "base/elements.h"
#include "ops/core/registry.h"
#include "ops/elementwise/elementwise.h"

namespace samebit::ops {
namespace {

// Compilers vectorise loops over bytes, but not over bools, so truth values are read as bytes.
using Truth = std::uint8_t;
constexpr double kCost = kCheapElement / 8;

template <class Connective, ElementOperation kOperation>
class Logical : public Broadcasting {
 public:
  explicit Logical(Setup& setup) : Broadcasting(setup) {
    setup.input(0, {ElementType::kBool});
    setup.set_output(0, setup.input(1, {ElementType::kBool}));
  }

  void run(Context& context) const override {
    const Tensor second = second_input(context);
    if (run_loop(context, kOperation, {&context.input(0), &second}, kCost)) {
      return;
    }
    map_pairs<Truth>(
        context.input(0), second, context.output(0), context.threads(),
        [](Truth a, Truth b) -> Truth { return Connective()(a != 0, b != 0); }, kCost);
  }
};

class Not : public ShapePreserving {
 public:
  explicit Not(Setup& setup) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, {ElementType::kBool}));
  }

  void run(Context& context) const override {
    map_elements<Truth>(
        context.input(0), context.output(0), context.threads(),
        [](Truth x) -> Truth { return x == 0; }, kCost);
  }
};

template <class Element>
void choose(const ElementSpan& span) {
  const auto* condition = static_cast<const Truth*>(span.inputs[0]);
  const auto* if_true = static_cast<const Element*>(span.inputs[1]);
  const auto* if_false = static_cast<const Element*>(span.inputs[2]);
  auto* output = static_cast<Element*>(span.output);
  for (std::int64_t index = 0, count = span.count; index < count; ++index) {
    output[index] = (condition[index] != 0 ? if_true : if_false)[index];
  }
}

class Where : public Operator {
 public:
  explicit Where(Setup& setup) {
    setup.expect_inputs(3);
    setup.input(0, {ElementType::kBool});
    setup.set_output(0, setup.input(2, {setup.input(1)}));
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, broadcast_inputs(shapes)); }

  void run(Context& context) const override {
    const auto inputs = {&context.input(0), &context.input(1), &context.input(2)};
    if (run_loop(context, ElementOperation::kWhere, inputs, kCheapElement)) {
      return;
    }
    Tensor& output = context.output(0);
    dispatch_by_size(output.type(), [&]<class Element>() {
      for_each_span(inputs, output, context.threads(), 2 * kCheapElement, &choose<Element>);
    });
  }
};

}  // namespace

void register_logic(Registry& registry) {
  registry.add<Logical<std::bit_and<>, ElementOperation::kAnd>>("And");
  registry.add<Not>("Not");
  registry.add<Logical<std::bit_or<>, ElementOperation::kOr>>("Or");
  registry.add<Where>("Where");
  registry.add<Logical<std::bit_xor<>, ElementOperation::kXor>>("Xor");
}

}  // namespace samebit::ops
