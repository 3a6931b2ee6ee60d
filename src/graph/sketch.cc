#include "graph/sketch.h"

#include <utility>

namespace samebit {

Sketch::Sketch(int opset, std::string prefix) : opset_(opset), prefix_(std::move(prefix)) {}

std::string Sketch::fresh_name() {
  return prefix_ + std::to_string(names_used_++);
}

std::string Sketch::input(Tensor tensor) {
  std::string name = fresh_name();
  builder_.add_input({name, Type::tensor(tensor.type()), std::nullopt});
  inputs_.push_back({name, std::move(tensor)});
  return name;
}

std::string Sketch::constant(Tensor tensor) {
  std::string name = fresh_name();
  builder_.add_initializer(name, std::move(tensor));
  return name;
}

std::string Sketch::node(std::string op_type, std::vector<std::string> inputs,
                         Attributes attributes) {
  return node_with_outputs(1, std::move(op_type), std::move(inputs), std::move(attributes)).front();
}

std::vector<std::string> Sketch::node_with_outputs(std::size_t count, std::string op_type,
                                                   std::vector<std::string> inputs,
                                                   Attributes attributes) {
  std::vector<std::string> outputs(count);
  for (std::string& name : outputs) {
    name = fresh_name();
  }
  const std::size_t dot = op_type.rfind('.');
  const std::string domain = dot == std::string::npos ? "" : op_type.substr(0, dot);
  op_type.erase(0, dot + 1);
  builder_.add_node(
      {std::move(op_type), std::move(inputs), outputs, std::move(attributes), opset_, "", domain});
  return outputs;
}

void Sketch::output(const std::string& name) {
  builder_.add_output({name});
}

Model Sketch::model() const {
  Model model;
  model.graph = GraphBuilder(builder_).finish();
  model.metadata.opsets[""] = opset_;
  return model;
}

Subgraph Sketch::subgraph() const {
  return GraphBuilder(builder_).finish_subgraph();
}

}  // namespace samebit
