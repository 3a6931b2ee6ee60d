// Identity, and Dropout, which outside training is the same.

#include <algorithm>
#include <memory>

#include "base/elements.h"
#include "ops/arguments.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

class TensorIdentity : public ReshapingOperator {
 public:
  void infer(Shapes& shapes) const override { shapes.set_output(0, shapes.input(0)); }
};

class ValueIdentity : public DynamicOperator {
 public:
  void run(Context& context) const override { context.set_output(0, context.input_value(0)); }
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

constexpr std::size_t kRatio = 1;
constexpr std::size_t kTrainingMode = 2;

constexpr TypeSet kDropoutTypes =
    kFloatTypes | TypeSet{ElementType::kFloat8E4M3FN, ElementType::kFloat8E4M3FNUZ,
                          ElementType::kFloat8E5M2, ElementType::kFloat8E5M2FNUZ};

[[noreturn]] void reject_training(std::string_view cause) {
  fail(ErrorCode::kUnsupported,
       "{}, and dropping elements at random is not supported; export the model for inference",
       cause);
}

bool is_zero(const Tensor& tensor) {
  const auto* bytes = static_cast<const std::byte*>(tensor.data());
  return std::all_of(bytes, bytes + tensor.byte_size(),
                     [](std::byte byte) { return byte == std::byte{0}; });
}

/// From opset 12 the mode is an input. Training with a ratio of 0 drops nothing, and is allowed.
void infer_dropout(Shapes& shapes) {
  if (shapes.has_input(kRatio)) {
    expect_one_element(shapes.input(kRatio), "ratio");
  }
  if (shapes.has_input(kTrainingMode)) {
    expect_one_element(shapes.input(kTrainingMode), "training_mode");
    if (!is_zero(shapes.argument(kTrainingMode)) &&
        !(shapes.has_input(kRatio) && is_zero(shapes.argument(kRatio)))) {
      reject_training("'training_mode' is true");
    }
  }
  shapes.set_output(0, shapes.input(0));
  shapes.set_output(1, shapes.input(0));
}

class Dropout : public ReshapingOperator {
 public:
  void infer(Shapes& shapes) const override { infer_dropout(shapes); }
};

class DropoutWithMask : public Operator {
 public:
  void infer(Shapes& shapes) const override { infer_dropout(shapes); }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    if (context.has_output(0)) {
      copy_elements(input.type(), input.data(), input.size(), context.output(0).data());
    }
    Tensor& mask = context.output(1);
    dispatch<bool, float, double>(mask.type(),
                                  [&]<class T>() { std::ranges::fill(mask.elements<T>(), T{1}); });
  }
};

std::unique_ptr<Operator> create_dropout(Setup& setup) {
  const int opset = setup.opset();
  setup.expect_inputs(1, opset < 12 ? 1 : 3);
  const ElementType type = setup.input(0, opset < 22 ? kFloatTypes : kDropoutTypes);
  setup.ignore(opset < 12 ? "ratio" : "seed");
  if (opset < 7 && !setup.flag("is_test") && setup.real("ratio", 0.5F) != 0) {
    reject_training("attribute 'is_test' is 0");
  }
  setup.optional_input(kRatio, kDropoutTypes);
  if (setup.has_input(kTrainingMode)) {
    setup.shape_argument(kRatio, kDropoutTypes);
    setup.shape_argument(kTrainingMode, {ElementType::kBool});
  }
  setup.set_output(0, type);
  setup.set_output(1, opset < 10 ? type : ElementType::kBool);
  if (setup.has_output(1)) {
    return std::make_unique<DropoutWithMask>();
  }
  return std::make_unique<Dropout>();
}

}  // namespace

void register_identity(Registry& registry) {
  registry.add("Dropout", create_dropout);
  registry.add("Identity", create_identity);
}

}  // namespace samebit::ops
