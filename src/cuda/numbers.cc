// Simple elementwise operators on types other than float32, and quantization to and from bytes.

#include <algorithm>
#include <array>

#include "cuda/step.h"
#include "fuse/layout.h"
#include "ops/core/axes.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantized/quantize.h"

namespace samebit::cuda {
namespace {

/// In the order of NumberType.
constexpr std::array kNumberElements = {ElementType::kBool,  ElementType::kInt8,
                                        ElementType::kUInt8, ElementType::kInt32,
                                        ElementType::kInt64, ElementType::kFloat32};

/// In the order of NumberOperation.
constexpr auto kNumberOperators = std::to_array<std::string_view>(
    {"Cast", "Where", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Not", "And",
     "Or", "IsNaN", "Add", "Sub", "Mul", "QuantizeLinear", "DequantizeLinear"});

NumberType number_type(ElementType type) {
  return static_cast<NumberType>(std::ranges::find(kNumberElements, type) -
                                 kNumberElements.begin());
}

std::optional<NumberOperation> operation_of(const GraphIndex& index, NodeId id) {
  const Node& node = index.node(id);
  const auto place = std::ranges::find(kNumberOperators, node.op_type) - kNumberOperators.begin();
  const auto is_known = [&](ValueId value) {
    return value == kNoValue || std::ranges::count(kNumberElements, index.type(value)) > 0;
  };
  const auto* binary = index.graph().operator_as<ops::Broadcasting>(id);
  if (place == std::ssize(kNumberOperators) || !node.domain.empty() ||
      !std::ranges::all_of(node.inputs, is_known) || !is_known(node.outputs[0]) ||
      (binary != nullptr && binary->aligns_at_axis())) {
    return std::nullopt;
  }
  const auto operation = static_cast<NumberOperation>(place);
  const auto is_float = [&](ValueId value) { return index.type(value) == ElementType::kFloat32; };
  const auto* scaled = index.graph().operator_as<ops::ScaledOperator>(id);
  const auto* quantize = index.graph().operator_as<ops::QuantizeLinear>(id);
  bool has_kernel = true;
  if (scaled != nullptr) {
    has_kernel = scaled->block_size() == 0 && is_float(node.inputs[1]) &&
                 (quantize == nullptr ||
                  (is_float(node.inputs[0]) && quantize->precision() == ElementType::kFloat32));
  } else if (operation == NumberOperation::kCast) {
    has_kernel = !is_float(node.inputs[0]) || is_float(node.outputs[0]) ||
                 index.type(node.outputs[0]) == ElementType::kBool;
  } else if (operation >= NumberOperation::kAdd) {
    has_kernel = !is_float(node.outputs[0]);
  }
  return has_kernel ? std::optional(operation) : std::nullopt;
}

class NumberStep final : public GpuStep {
 public:
  NumberStep(const Claimer& claimer, Gpu& gpu, NodeId id, NumberOperation operation)
      : GpuStep(claimer, gpu, id),
        operation_(operation),
        scaled_(graph_.operator_as<ops::ScaledOperator>(id)) {}

 private:
  /// A scale or a zero point is one number, or lies along the operator's axis.
  Operand read_parameter(Binder& binder, ValueId value, const Shape& shape) const {
    Operand operand = read(binder, value);
    Strides strides = Strides::filled(shape.rank(), 0);
    if (binder.shape(value).element_count() > 1) {
      strides[ops::resolve_axis(scaled_->axis(), shape.rank())] = operand.strides[0];
    }
    operand.strides = strides;
    return operand;
  }

  void bind_on_gpu(Binder& binder) const override {
    const ValueId output = node_.outputs[0];
    const Shape& shape = binder.shape(output);
    Order order = row_major_order(shape.rank());
    std::vector<Operand> inputs;
    for (const ValueId input : node_.inputs) {
      if (input == kNoValue) {
        continue;
      }
      if (scaled_ != nullptr && !inputs.empty()) {
        inputs.push_back(read_parameter(binder, input, shape));
        continue;
      }
      inputs.push_back(read_under(binder, type(input), input, shape));
      order = binder.shape(input) == shape ? order_of(binder, input) : order;
    }
    Call<NumberArguments> call;
    call.operation = operation_;
    call.count = narrow(shape.element_count());
    call.space = merge(binder, shape, order, inputs);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      point(call, call.inputs[index], inputs[index]);
      call.input_types[index] = number_type(inputs[index].type);
    }
    call.point(call.output, binder.write(output, strides_in_order(shape, order)));
    call.output_type = number_type(type(output));
    call.emit(binder, "numbers", entry::map_numbers, call.count);
  }

  NumberOperation operation_;
  const ops::ScaledOperator* scaled_;
};

class DynamicQuantizeStep final : public GpuStep {
 public:
  using GpuStep::GpuStep;

 private:
  void bind_on_gpu(Binder& binder) const override {
    const Operand input = read(binder, node_.inputs[0], order_of(binder, node_.inputs[0]));
    const auto write = [&](std::size_t place, const Strides& strides) {
      const ValueId output = node_.output(place);
      return output == kNoValue ? binder.scratch(sizeof(float)) : binder.write(output, strides);
    };
    Call<RangeArguments> call;
    call.count = narrow(binder.shape(node_.inputs[0]).element_count());
    call.point(call.input, input.address);
    call.point(call.bounds,
               binder.scratch(2 * sizeof(float) * RangeArguments::kBlocks * kBlockWarps));
    call.emit(binder, "range", entry::find_range, Index{RangeArguments::kBlocks} * kBlockThreads);
    call.point(call.output, write(0, input.strides));
    call.point(call.scale, write(1, {}));
    call.point(call.zero_point, write(2, {}));
    call.emit(binder, "quantize", entry::quantize_by_range, std::max(call.count, 1));
  }
};

}  // namespace

std::optional<Claim> claim_numbers(Claimer& claimer, Gpu& gpu, NodeId id) {
  if (claimer.index().graph().operator_as<ops::DynamicQuantizeLinear>(id) != nullptr) {
    return Claim{{id}, std::make_unique<DynamicQuantizeStep>(claimer, gpu, id)};
  }
  if (const std::optional<NumberOperation> operation = operation_of(claimer.index(), id)) {
    return Claim{{id}, std::make_unique<NumberStep>(claimer, gpu, id, *operation)};
  }
  return std::nullopt;
}

}  // namespace samebit::cuda
