#include "plan/definition_step.h"

#include <utility>

#include "plan/evaluate.h"

namespace samebit {
namespace {

/// Its address is no place if the node leaves it out.
struct Operand {
  ElementType type = ElementType::kUndefined;
  Shape shape;
  Address address;
};

}  // namespace

void bind_definition(const LoweredGraph& graph, NodeId node, std::vector<Shape> output_shapes,
                     Binder& binder) {
  std::vector<Operand> operands;
  const auto add = [&](ValueId value, Address (Binder::*place)(ValueId)) {
    operands.push_back(value == kNoValue ? Operand()
                                         : Operand{graph.values[value].type.element,
                                                   binder.shape(value), (binder.*place)(value)});
  };
  for (const ValueId input : graph.nodes[node].inputs) {
    add(input, &Binder::read_row_major);
  }
  for (const ValueId output : graph.nodes[node].outputs) {
    add(output, &Binder::write_row_major);
  }
  binder.emit("definition", 0,
              [&graph, node, operands = std::move(operands),
               shapes = std::move(output_shapes)](const Frame& frame) {
                std::vector<Value> values(operands.size());
                std::vector<const Value*> inputs(graph.nodes[node].inputs.size());
                for (std::size_t index = 0; index < operands.size(); ++index) {
                  const Operand& operand = operands[index];
                  if (operand.address.buffer >= 0) {
                    values[index] = Tensor::borrow(operand.type, operand.shape,
                                                   frame.at<std::byte>(operand.address));
                    if (index < inputs.size()) {
                      inputs[index] = &values[index];
                    }
                  }
                }
                std::vector<Shape> own_shapes = shapes;
                LeafEnvironment environment(frame.threads);
                run_definition(graph, node, inputs, std::span(values).subspan(inputs.size()),
                               own_shapes, environment);
              });
}

}  // namespace samebit
