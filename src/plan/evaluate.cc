#include "plan/evaluate.h"

#include <algorithm>
#include <new>

#include "base/limits.h"
#include "base/memory.h"

namespace samebit {
namespace {

template <class Action>
void explaining_errors(const Graph& graph, NodeId id, Operands inputs, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) {
      throw;
    }
    const Node& node = graph.nodes[id];
    std::string text = message("{}: {}", describe_node(graph, node), error.what());
    // An error from within a subgraph already ends with the inputs that matter.
    if (text.find('\n') == std::string::npos) {
      for (std::size_t index = 0; index < inputs.size(); ++index) {
        if (inputs[index] != nullptr) {
          text += message("\n  input {} is {}: {}, {}", index, *inputs[index],
                          quote(graph.values[node.inputs[index]].name),
                          describe_origin(graph, node.inputs[index]));
        }
      }
    }
    throw_error(error.code(), text);
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::kOutOfMemory, "{}: there is not enough memory for its work",
         describe_node(graph, graph.nodes[id]));
  }
}

/// An operator without a shape rule also runs on empty tensors, and may list their slices. Nothing
/// else bounds how many those are.
void expect_room_for_slices(const Value* input) {
  if (input != nullptr && input->is_tensor() && input->tensor().size() == 0 &&
      input->tensor().rank() > 1) {
    expect_memory(sizeof(Value) * static_cast<double>(std::ranges::max(input->tensor().shape())));
  }
}

}  // namespace

std::vector<Shape> infer_shapes(const LoweredGraph& graph, NodeId node, Operands inputs) {
  std::vector<Shape> outputs(graph.nodes[node].outputs.size());
  infer_shapes(graph, node, inputs, outputs);
  return outputs;
}

void infer_shapes(const LoweredGraph& graph, NodeId node, Operands inputs,
                  std::span<Shape> outputs) {
  try {
    explaining_errors(graph, node, inputs, [&] {
      ops::Shapes shapes(inputs, outputs);
      graph.operations[node].op->infer(shapes);
      for (const Shape& shape : outputs) {
        expect_rank(shape.rank());
        shape.element_count();  // Throws if no tensor can have this shape.
      }
    });
  } catch (const Error& error) {
    throw ShapeError(error, graph, node);
  }
}

void run_definition(const LoweredGraph& graph, NodeId node, Operands inputs,
                    std::span<Value> outputs, std::span<Shape> output_shapes,
                    ops::Services& services) {
  explaining_errors(graph, node, inputs, [&] {
    if (output_shapes.empty()) {
      std::ranges::for_each(inputs, expect_room_for_slices);
    }
    ops::Context context(inputs, outputs, output_shapes, services);
    graph.operations[node].op->run(context);
  });
}

std::vector<Value> evaluate(const LoweredGraph& graph, NodeId node, Operands inputs,
                            ops::Services& services) {
  std::vector<Value> outputs(graph.nodes[node].outputs.size());
  if (graph.operations[node].is_dynamic()) {
    run_definition(graph, node, inputs, outputs, {}, services);
  } else {
    std::vector<Shape> shapes(outputs.size());
    evaluate_with_shapes(graph, node, inputs, outputs, shapes, services);
  }
  return outputs;
}

void evaluate_with_shapes(const LoweredGraph& graph, NodeId node, Operands inputs,
                          std::span<Value> outputs, std::span<Shape> shapes,
                          ops::Services& services) {
  const std::vector<ValueId>& ids = graph.nodes[node].outputs;
  infer_shapes(graph, node, inputs, shapes);
  bool has_elements = false;
  explaining_errors(graph, node, inputs, [&] {
    for (std::size_t index = 0; index < ids.size(); ++index) {
      if (ids[index] != kNoValue) {
        outputs[index] = Tensor(graph.values[ids[index]].type.element, shapes[index]);
        has_elements = has_elements || outputs[index].tensor().size() > 0;
      }
    }
  });
  if (has_elements) {
    run_definition(graph, node, inputs, outputs, shapes, services);
  }
}

ops::Randomness LeafServices::randomness() {
  fail(ErrorCode::kRunFailed, "the operator did not say that it is random");
}

std::vector<Value> LeafServices::run_subgraph(std::size_t index, std::vector<Value> /*inputs*/) {
  fail(ErrorCode::kRunFailed, "there is no subgraph {}", index);
}

ProfileEntry describe_step(const Graph& graph, std::span<const NodeId> nodes, const char* kernel) {
  ProfileEntry entry{.kernel = kernel};
  for (const NodeId id : nodes) {
    const Node& node = graph.nodes[id];
    if (entry.operators.empty()) {
      const bool is_named = !node.name.empty() || node.output(0) == kNoValue;
      entry.node = is_named ? node.name : graph.values[node.outputs[0]].name;
    }
    entry.operators += (entry.operators.empty() ? "" : "+") + node.op_type;
  }
  return entry;
}

}  // namespace samebit
