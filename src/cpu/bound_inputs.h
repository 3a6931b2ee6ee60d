// A node's inputs, for a step that lets the operator read its own lengths and positions.
#pragma once

#include <cstddef>
#include <vector>

#include "base/function_ref.h"
#include "plan/backend.h"

namespace samebit::cpu {

class BoundInputs {
 public:
  /// Reads every input, row-major, for the next kernel that is emitted.
  BoundInputs(const LoweredGraph& graph, NodeId node, Binder& binder);

  /// No place for an input that the node lacks.
  Address address(std::size_t index) const {
    return index < inputs_.size() ? inputs_[index].address : Address();
  }
  const Shape& shape(std::size_t index) const { return inputs_[index].tensor.shape(); }

  /// Shows `body` what the operator's shape rule saw.
  void with_shapes(FunctionRef<void(const ops::Shapes&)> body) const;

  /// Shows `body` the inputs of one run, without allocating. It may fail only where the definition
  /// does before it touches an output, and the error is then the definition's.
  void with_context(const Frame& frame, FunctionRef<void(const ops::Context&)> body) const;

 private:
  struct Input {
    /// Has elements only if it is a shape argument.
    Tensor tensor;
    Address address;
  };

  const LoweredGraph& graph_;
  NodeId node_;
  std::vector<Input> inputs_;
};

}  // namespace samebit::cpu
