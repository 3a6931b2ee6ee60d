// All of a node's inputs, bound so that a step can hand them to the operator's own code. Attention
// and recurrent steps use this to read lengths and positions exactly as the definition does.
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

  /// A null address if the node leaves that input out.
  Address address(std::size_t index) const {
    return index < inputs_.size() ? inputs_[index].address : Address();
  }
  const Shape& shape(std::size_t index) const { return inputs_[index].tensor.shape(); }

  /// Calls `body` with the inputs as the operator's shape rule saw them.
  void with_shapes(FunctionRef<void(const ops::Shapes&)> body) const;

  /// Calls `body` with one run's inputs, without allocating. `body` may throw only where the
  /// definition would before it touches an output; the definition's error is then thrown instead.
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
