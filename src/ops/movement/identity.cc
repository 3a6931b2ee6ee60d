// Identity, of a tensor or of any other value.

#include <memory>

#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class ValueIdentity : public DynamicOperator {
 public:
  void run(Context& context) const override {
    context.set_output(0, context.services().take_input(0));
  }
};

std::unique_ptr<Operator> create_identity(Setup& setup) {
  setup.expect_inputs(1);
  const Type& type = setup.input_type(0);
  setup.set_output(0, type);
  if (type.is_tensor()) {
    return std::make_unique<TensorIdentity>();
  }
  return std::make_unique<ValueIdentity>();
}

}  // namespace

void register_identity(Registry& registry) {
  registry.add("Identity", create_identity);
  // ONNX Runtime's copies between devices, and its example of an operator.
  registry.add("MemcpyFromHost", create_identity);
  registry.add("MemcpyToHost", create_identity);
  registry.add("com.microsoft.SampleOp", create_identity);
}

}  // namespace samebit::ops
