// SwiGLU and GeGLU: an activation of the first input, times the second. Each is those two nodes.

#include <string_view>

#include "ops/core/axes.h"
#include "ops/core/expansion.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

/// Passes B on, after checking that it has the shape of A, which is input 1. Mul would broadcast.
class MatchGate : public ReshapingOperator {
 public:
  explicit MatchGate(Setup& setup) {
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape gate(to_integers(shapes.argument(1)));
    if (gate != shapes.input(0)) {
      fail(ErrorCode::kRunFailed, "A has shape {} and B has shape {}, but they must be the same",
           gate, shapes.input(0));
    }
    shapes.set_output(0, gate);
  }
};

void expand_gated(Expansion& node, std::string_view activation, std::string_view attribute) {
  Setup& setup = node.setup();
  setup.expect_inputs(2);
  setup.set_output(0, setup.input(1, {setup.input(0, kFloatTypes)}));
  const ValueId value =
      node.add_own<MatchGate>("MatchGate", {node.input(1), node.add("Shape", {node.input(0)})});
  const ValueId gate = node.add(activation, {node.input(0)}, node.pass_on({attribute}));
  node.add("Mul", {gate, value});
}

}  // namespace

void register_gated(Registry& registry) {
  registry.add("GeGLU", [](Expansion& node) { expand_gated(node, "Gelu", "approximate"); });
  registry.add("SwiGLU", [](Expansion& node) { expand_gated(node, "Swish", "alpha"); });
}

}  // namespace samebit::ops
