#include "runtime/environment.h"

#include "runtime/engine.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

class AddNumber final : public ops::Operator {
 public:
  AddNumber(ops::Setup& setup, float number) : number_(number) {
    setup.set_output(0, setup.input(0, {ElementType::kFloat32}));
  }

  void infer(ops::Shapes& shapes) const override { shapes.set_output(0, shapes.input(0)); }

  void run(ops::Context& context) const override {
    std::ranges::transform(context.input(0).elements<float>(),
                           context.output(0).elements<float>().begin(),
                           [&](float x) { return x + number_; });
  }

 private:
  float number_;
};

TEST(Environment, GivesItsOwnOperatorsOnlyToItsOwnSessions) {
  Sketch sketch;
  sketch.output(sketch.node("AddNumber", {sketch.input(floats({1}, {1}))}));
  for (const float number : {2.0F, 5.0F}) {
    const auto environment = std::make_shared<Environment>();
    environment->registry.add_entry("AddNumber", {.create = [number](ops::Setup& setup) {
                                      return std::make_unique<AddNumber>(setup, number);
                                    }});
    const Engine engine(sketch.model(), {.environment = environment});
    EXPECT_TRUE(
        same_tensor(engine.run(sketch.inputs(), {}, {})[0].tensor(), floats({1}, {1 + number})));
  }
  EXPECT_TRUE(contains(error_of([&] { session_for(sketch); }), "unknown operator 'AddNumber'"));
}

}  // namespace
}  // namespace samebit::testing
