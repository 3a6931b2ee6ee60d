#include "ops/core/expansion.h"

#include <algorithm>

#include "numerics/cast.h"
#include "ops/core/axes.h"

namespace samebit::ops {
namespace {

class MoveAxis : public ViewOperator {
 public:
  explicit MoveAxis(Setup& setup)
      : from_(setup.required<std::int64_t>("from")), to_(setup.required<std::int64_t>("to")) {
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, moved(shapes.input(0))); }

  std::optional<View> view(const Shapes& /*shapes*/, std::size_t /*output*/,
                           const Strides& strides) const override {
    return View{0, moved(strides)};
  }

 private:
  Shape moved(Shape list) const {
    if (list.rank() > 1) {
      std::int64_t* from = list.begin() + resolve_axis(from_, list.rank());
      std::int64_t* to = list.begin() + resolve_axis(to_, list.rank());
      if (from < to) {
        std::rotate(from, from + 1, to + 1);
      } else {
        std::rotate(to, from, from + 1);
      }
    }
    return list;
  }

  std::int64_t from_;
  std::int64_t to_;
};

}  // namespace

ValueId PartBuilder::new_value() {
  GraphValue value;
  value.name = whole_.output(0) == kNoValue ? "" : graph_.values[whole_.outputs[0]].name;
  graph_.values.push_back(std::move(value));
  return static_cast<ValueId>(graph_.values.size() - 1);
}

ValueId PartBuilder::constant(Tensor tensor) {
  const ValueId id = new_value();
  graph_.values[id].name = "attribute";
  graph_.values[id].type = Type::tensor(tensor.type());
  graph_.values[id].constant = std::move(tensor);
  return id;
}

std::optional<Tensor> PartBuilder::known_tensor(ValueId value) const {
  if (value == kNoValue || std::ranges::count(graph_.inputs, value) != 0) {
    return std::nullopt;
  }
  const NodeId producer = graph_.values[value].producer;
  if (producer == kNoNode) {
    return graph_.values[value].constant;
  }
  const Node& node = graph_.nodes[producer];
  return qualified_op_type(node) == "Constant" ? node.attributes.find<Tensor>("value")
                                               : std::nullopt;
}

ValueId PartBuilder::scalar(float number, ValueId like) {
  return constant(
      numerics::cast(Tensor::of<float>({}, {number}), graph_.values[like].type.element));
}

ValueId PartBuilder::add(std::string_view op_type, std::vector<ValueId> inputs,
                         Attributes attributes, int opset) {
  parts_.push_back({Node{.name = whole_.name,
                         .op_type = std::string(op_type),
                         .opset = opset,
                         .inputs = std::move(inputs),
                         .outputs = {new_value()},
                         .attributes = std::move(attributes)}});
  return parts_.back().node.outputs[0];
}

std::vector<ValueId> PartBuilder::add_with_outputs(std::size_t count, std::string_view op_type,
                                                   std::vector<ValueId> inputs) {
  add(op_type, std::move(inputs));
  std::vector<ValueId>& outputs = parts_.back().node.outputs;
  while (outputs.size() < count) {
    outputs.push_back(new_value());
  }
  return outputs;
}

ValueId PartBuilder::move_axis(ValueId value, std::int64_t from, std::int64_t to) {
  return add_own<MoveAxis>("MoveAxis", {value}, {{"from", from}, {"to", to}});
}

std::vector<PartBuilder::Part> PartBuilder::finish(ValueId output) && {
  parts_.back().node.outputs[0] = output;
  return std::move(parts_);
}

std::vector<PartBuilder::Part> Expansion::finish(std::span<const ValueId> outputs) && {
  if (results_.empty()) {
    results_ = {parts().back().node.outputs[0]};
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index] == kNoValue) {
      continue;
    }
    for (Part& part : parts()) {
      std::ranges::replace(part.node.inputs, results_.at(index), outputs[index]);
      std::ranges::replace(part.node.outputs, results_.at(index), outputs[index]);
    }
  }
  return std::move(parts());
}

Attributes Expansion::pass_on(std::span<const std::string_view> names) {
  Attributes attributes;
  for (const auto& [name, attribute] : whole().attributes) {
    if (std::ranges::find(names, name) != names.end()) {
      setup_.ignore(name);
      attributes.set(name, attribute);
    }
  }
  return attributes;
}

}  // namespace samebit::ops
