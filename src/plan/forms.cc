#include "plan/forms.h"

#include <cstdint>
#include <utility>

namespace samebit {
namespace {

constexpr FormId kNoForm = ~FormId{0};

}  // namespace

Forms::Forms(const Program& program, std::vector<FormId>& numbers,
             std::pmr::memory_resource& memory, ThreadPool& threads)
    : program_(program),
      numbers_(numbers),
      threads_(threads),
      forms_(&memory),
      by_shape_(&memory),
      applied_(&memory),
      key_(&memory) {
  if (numbers_.empty()) {
    numbers_ = program.form_numbers;
  }
}

const Value& Forms::of(ValueId value) const {
  const std::size_t constants = program_.constant_forms.size();
  const FormId number = numbers_[value];
  return number < constants ? program_.constant_forms[number] : forms_[number - constants];
}

void Forms::set(ValueId value, const Tensor& form, bool has_elements) {
  numbers_[value] = has_elements ? add(form) : number_of(form.type(), form.shape());
}

void Forms::apply(const Application& application, bool is_shape_arithmetic) {
  key_.assign(1, application.rule);
  for (const ValueId input : application.inputs) {
    key_.push_back(input == kNoValue ? kNoForm : numbers_[input]);
  }
  const auto [entry, is_new] = applied_.try_emplace(key_, results_.size());
  if (is_new && is_shape_arithmetic) {
    work_out(application);
  } else if (is_new) {
    infer(application);
  }
  for (std::size_t index = 0; index < application.outputs.size(); ++index) {
    if (const ValueId output = application.outputs[index]; output != kNoValue) {
      numbers_[output] = results_[entry->second + index];
    }
  }
}

Operands Forms::operands(const Application& application) {
  operands_.clear();
  for (const ValueId input : application.inputs) {
    operands_.push_back(input == kNoValue ? nullptr : &of(input));
  }
  return operands_;
}

std::span<Shape> Forms::output_shapes(const Application& application) {
  shapes_.clear();
  for (const ValueId output : application.outputs) {
    if (output == kNoValue) {  // It has no form, but a view may look at its shape.
      return shapes_ = infer_shapes(*program_.graph, application.node, operands(application));
    }
    shapes_.push_back(of(output).tensor().shape());
  }
  return shapes_;
}

FormId Forms::add(Value form) {
  forms_.push_back(std::move(form));
  return static_cast<FormId>(program_.constant_forms.size() + forms_.size() - 1);
}

FormId Forms::number_of(ElementType type, const Shape& shape) {
  key_.assign(1, static_cast<char32_t>(type));
  for (const std::int64_t dimension : shape) {
    key_.push_back(static_cast<char32_t>(dimension));
    key_.push_back(static_cast<char32_t>(static_cast<std::uint64_t>(dimension) >> 32U));
  }
  const auto [entry, is_new] = by_shape_.try_emplace(key_);
  if (is_new) {
    entry->second = add(Tensor::borrow(type, shape, nullptr));
  }
  return entry->second;
}

void Forms::work_out(const Application& application) {
  shapes_.assign(application.outputs.size(), Shape());
  values_.assign(application.outputs.size(), Value());
  LeafEnvironment environment(threads_);
  evaluate_with_shapes(*program_.graph, application.node, operands(application), values_, shapes_,
                       environment);
  for (Value& value : values_) {
    results_.push_back(add(std::move(value)));
  }
}

void Forms::infer(const Application& application) {
  shapes_.assign(application.outputs.size(), Shape());
  infer_shapes(*program_.graph, application.node, operands(application), shapes_);
  for (std::size_t index = 0; index < shapes_.size(); ++index) {
    const ValueId output = application.outputs[index];
    if (output == kNoValue) {
      results_.push_back(kNoForm);
      continue;
    }
    results_.push_back(number_of(program_.graph->values[output].type.element, shapes_[index]));
    numbers_[output] = results_.back();
    if (largest_value_ == kNoValue ||
        of(output).tensor().size() >= of(largest_value_).tensor().size()) {
      largest_value_ = output;
    }
  }
}

}  // namespace samebit
