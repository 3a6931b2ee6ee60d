#include "ops/core/upgrade.h"

#include "base/type_set.h"

namespace samebit::ops {

ElementType Upgrade::input_type(std::size_t index) const {
  if (index >= input_types_.size() || !input_types_[index].is_tensor()) {
    fail(ErrorCode::kInvalidModel, "input {} must be a tensor", index);
  }
  return input_types_[index].element;
}

void Upgrade::integers_to_input(std::string_view attribute, std::size_t index) {
  if (const std::optional<Ints> values = node_.attributes.find<Ints>(attribute)) {
    new_inputs_.push_back({index, Tensor::of({std::ssize(*values)}, *values), ElementType::kInt64});
    node_.attributes.erase(attribute);
  }
}

void Upgrade::real_to_input(std::string_view attribute, std::size_t index) {
  const std::optional<float> value = node_.attributes.find<float>(attribute);
  if (!value) {
    return;
  }
  const ElementType type = input_type(0);
  if (!kFloatTypes.contains(type)) {
    fail(ErrorCode::kInvalidModel, "at opset {} input 0 must be {}", node_.opset, kFloatTypes);
  }
  const Tensor tensor = type == ElementType::kFloat64 ? Tensor::of<double>({}, {*value})
                                                      : Tensor::of<float>({}, {*value});
  new_inputs_.push_back({index, tensor, type});
  node_.attributes.erase(attribute);
}

}  // namespace samebit::ops
