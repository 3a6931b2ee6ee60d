#include "ops/core/setup.h"

#include <algorithm>

#include "base/bends.h"
#include "base/float6.h"
#include "base/fork.h"

namespace samebit::ops {
namespace {

/// ONNX's checker skips a name that starts with two underscores, which tools use for their own
/// notes. These operators' schemas tell it to skip any name.
bool may_be_unknown(const Node& node, const std::string& attribute) {
  const std::string name = qualified_op_type(node);
  return attribute.starts_with("__") || name == "LayerNormalization" ||
         name == "SimplifiedLayerNormalization" || name == "com.microsoft.BiasDropout";
}

}  // namespace

Setup::Setup(const Node& node, std::span<const Type> input_types,
             std::span<const Type> declared_types, SubgraphLowerer lower_subgraph,
             const Graph* graph)
    : node_(node),
      input_types_(input_types),
      declared_types_(declared_types),
      lower_subgraph_(lower_subgraph),
      graph_(graph),
      output_types_(node.outputs.size()) {
  // A hint about in-place buffers that many operators had before opset 6.
  if (node.opset < 6) {
    ignore("consumed_inputs");
  }
}

std::int64_t Setup::integer(std::string_view name, std::int64_t fallback) {
  return find<std::int64_t>(name).value_or(fallback);
}

std::int64_t Setup::integer_within(std::string_view name, IntegerBounds bounds,
                                   std::optional<std::int64_t> fallback) {
  const std::int64_t value = fallback ? integer(name, *fallback) : required<std::int64_t>(name);
  if (value < bounds.least || value > bounds.most) {
    const bool has_most = bounds.most != std::numeric_limits<std::int64_t>::max();
    fail(ErrorCode::kInvalidModel, "attribute {} is {}, but must be {}", quote(name), value,
         has_most ? message("from {} to {}", bounds.least, bounds.most)
                  : message("at least {}", bounds.least));
  }
  return value;
}

bool Setup::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

float Setup::real(std::string_view name, float fallback) {
  return find<float>(name).value_or(fallback);
}

const Ints& Setup::integers(std::string_view name) {
  return node_.attributes.contains(name) ? required<Ints>(name) : made_once([] { return Ints(); });
}

std::optional<ElementType> Setup::element_type(std::string_view name, TypeSet allowed) {
  const std::int64_t code = integer(name, 0);
  if (code == 0) {
    return std::nullopt;
  }
  refuse_float6(code);
  if (code < 0 || code >= kElementTypeCount) {
    fail(ErrorCode::kUnsupported, "attribute {} is {}, which is no known element type", quote(name),
         code);
  }
  const auto type = static_cast<ElementType>(code);
  if (!allowed.contains(type)) {
    fail(ErrorCode::kUnsupported, "attribute {} is {}, but must be {}", quote(name), type, allowed);
  }
  return type;
}

std::size_t Setup::choice_index(std::string_view name,
                                std::initializer_list<std::string_view> choices) {
  const std::optional<std::string> text = find<std::string>(name);
  if (!text || text->empty()) {
    return 0;
  }
  const auto* const found = std::ranges::find(choices, *text);
  if (found == choices.end()) {
    fail(ErrorCode::kUnsupported, "attribute {} is {}, but must be one of {}", quote(name),
         quote(*text), join(std::vector<std::string>(choices.begin(), choices.end())));
  }
  return found - choices.begin();
}

void Setup::ignore(std::string_view name) {
  known_attributes_.emplace_back(name);
}

SubgraphInfo Setup::subgraph(std::string_view name, std::span<const Type> input_types) {
  required<Subgraph>(name);
  return lower_subgraph_(name, input_types);
}

void Setup::expect_inputs(std::size_t required, std::size_t most) const {
  for (std::size_t index = 0; index < required; ++index) {
    input_type(index);
  }
  for (std::size_t index = most; index < input_count(); ++index) {
    if (has_input(index)) {
      fail(ErrorCode::kInvalidModel, "it has {} inputs, but takes at most {}", input_count(), most);
    }
  }
}

const Type& Setup::input_type(std::size_t index) const {
  if (!has_input(index)) {
    fail(ErrorCode::kInvalidModel, "input {} is required", index);
  }
  return input_types_[index];
}

ElementType Setup::input(std::size_t index, TypeSet allowed) const {
  const Type& type = input_type(index);
  if (!type.is_tensor()) {
    fail(ErrorCode::kInvalidModel, "input {} is {}, but must be a tensor", index, type);
  }
  if (!allowed.contains(type.element)) {
    fail(ErrorCode::kInvalidModel, "input {} is {}, but must be {}", index, type, allowed);
  }
  return type.element;
}

void Setup::optional_input(std::size_t index, TypeSet allowed) const {
  if (has_input(index)) {
    input(index, allowed);
  }
}

void Setup::optional_inputs(std::initializer_list<std::size_t> indices, TypeSet allowed) const {
  for (const std::size_t index : indices) {
    optional_input(index, allowed);
  }
}

ElementType Setup::common_type(TypeSet allowed) const {
  const ElementType type = input(0, allowed);
  for (std::size_t index = 1; index < input_count(); ++index) {
    optional_input(index, {type});
  }
  return type;
}

void Setup::expect_together(std::size_t first, std::size_t second, std::string_view names) const {
  if (has_input(first) != has_input(second)) {
    fail(ErrorCode::kInvalidModel, "{} must be given together", names);
  }
}

void Setup::shape_argument(std::size_t index, TypeSet allowed) {
  if (has_input(index)) {
    input(index, allowed);
    traits_.shape_arguments.push_back(index);
  }
}

void Setup::set_output(std::size_t index, Type type) {
  if (has_output(index)) {
    output_types_[index] = std::move(type);
  }
}

void Setup::check_complete() const {
  for (const auto& [name, attribute] : node_.attributes) {
    if (std::ranges::find(known_attributes_, name) != known_attributes_.end()) {
      continue;
    }
    if (!may_be_unknown(node_, name)) {
      fail(ErrorCode::kUnsupported, "attribute {} is not known at opset {}", quote(name), opset());
    }
    note_bend("attribute {} is not known, and is ignored", quote(name));
  }
  for (std::size_t index = 0; index < output_count(); ++index) {
    if (has_output(index) && output_types_[index].kind == Type::Kind::kUnknown) {
      fail(ErrorCode::kInvalidModel, "the operator has no output {}", index);
    }
  }
}

}  // namespace samebit::ops
