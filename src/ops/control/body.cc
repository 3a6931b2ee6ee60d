#include "ops/control/body.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "ops/core/axes.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

bool is_optional_of(const Type& type, const Type& content) {
  return type.kind == Type::Kind::kOptional && type.contents.at(0) == content;
}

std::vector<ValueInfo> declarations(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<ValueInfo> declared;
  for (const ValueId id : ids) {
    declared.push_back(static_cast<const ValueInfo&>(graph.values[id]));
  }
  return declared;
}

}  // namespace

Body::Body(Setup& setup, std::vector<Type> input_types) : input_types_(std::move(input_types)) {
  setup.takes_halves();
  const auto graph = setup.required<Subgraph>("body");
  declared_inputs_ = declarations(*graph, graph->inputs);
  declared_outputs_ = declarations(*graph, graph->outputs);
  for (std::size_t index = 0; index < std::min(input_types_.size(), graph->inputs.size());
       ++index) {
    if (is_optional_of(declared_inputs_[index].type, input_types_[index])) {
      input_types_[index] = declared_inputs_[index].type;
    }
  }
  lowered_ = setup.subgraph("body", input_types_);
}

void Body::expect_outputs(std::size_t count) const {
  if (output_types().size() != count) {
    fail(ErrorCode::kInvalidModel, "'body' has {} outputs, but must have {}", output_types().size(),
         count);
  }
}

ElementType Body::tensor_output(std::size_t output) const {
  const Type& type = output_types()[output];
  if (!type.is_tensor()) {
    fail(ErrorCode::kInvalidModel, "output {} of 'body' is {}, but must be a tensor", output, type);
  }
  return type.element;
}

void Body::expect_carried(std::size_t output, std::size_t input) const {
  const Type& type = output_types()[output];
  if (type != input_types_[input] && !is_optional_of(input_types_[input], type)) {
    fail(ErrorCode::kInvalidModel, "output {} of 'body' is {}, but becomes input {}, which is {}",
         output, type, input, input_types_[input]);
  }
}

Shape Body::single_element_shape(std::size_t input) const {
  const auto& declared = declared_inputs_[input].shape;
  return Shape::filled(declared ? declared->size() : 0, 1);
}

Shape Body::declared_shape(std::size_t output, std::span<const Shape> input_shapes) const {
  std::map<std::string, std::int64_t> lengths = {{"", 0}};
  for (std::size_t input = 0; input < input_shapes.size(); ++input) {
    const auto& declared = declared_inputs_[input].shape;
    if (declared && declared->size() == input_shapes[input].rank()) {
      for (std::size_t axis = 0; axis < declared->size(); ++axis) {
        lengths.try_emplace((*declared)[axis].name, input_shapes[input][axis]);
      }
    }
  }
  Shape shape;
  if (const auto& declared = declared_outputs_[output].shape) {
    for (const Dimension& dimension : *declared) {
      shape.push_back(dimension.size.value_or(lengths[dimension.name]));
    }
  }
  return shape;
}

std::vector<Value> Body::run(Context& context, std::int64_t iteration,
                             std::vector<Value> inputs) const {
  try {
    return context.services().run_subgraph(lowered_.index, std::move(inputs));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) {
      throw;
    }
    fail(error.code(), "in iteration {}: {}", iteration, error.what());
  }
}

Tensor Body::stack_iterations(std::size_t output, std::span<const Tensor> iterations,
                              std::int64_t axis, ThreadTeam& threads) {
  try {
    const std::size_t place = resolve_axis(axis, iterations.front().rank() + 1);
    return stack(iterations, place, "iteration", threads);
  } catch (const Error& error) {
    fail(error.code(), "output {} of 'body': {}", output, error.what());
  }
}

}  // namespace samebit::ops
