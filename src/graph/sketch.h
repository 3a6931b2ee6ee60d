// Writes down a small model, and the inputs to run it on, in a few lines of C++:
//
//   Sketch sketch;
//   const auto product = sketch.node("MatMul", {sketch.input(x), sketch.constant(weights)});
//   sketch.output(sketch.node("Relu", {product}));
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "graph/model.h"

namespace samebit {

/// Values are referred to by the names that these functions return.
class Sketch {
 public:
  static constexpr int kDefaultOpset = 21;

  /// The names of a sketch that is to be a subgraph need a `prefix` that sets them apart.
  explicit Sketch(int opset = kDefaultOpset, std::string prefix = "v");

  /// A graph input of this tensor's type and of any shape, which inputs() feeds with it.
  std::string input(Tensor tensor);
  std::string constant(Tensor tensor);
  /// A node with one output. Outside the default domain, `op_type` is "domain.OpType".
  std::string node(std::string op_type, std::vector<std::string> inputs,
                   Attributes attributes = {});
  std::vector<std::string> node_with_outputs(std::size_t count, std::string op_type,
                                             std::vector<std::string> inputs,
                                             Attributes attributes = {});
  void output(const std::string& name);

  Model model() const;
  Subgraph subgraph() const;
  const std::vector<NamedValue>& inputs() const { return inputs_; }

 private:
  std::string fresh_name();

  int opset_;
  std::string prefix_;
  int names_used_ = 0;
  GraphBuilder builder_;
  std::vector<NamedValue> inputs_;
};

}  // namespace samebit
